//! Takes a snapshot of the current checkout for each line of input, and prints it. The benchmark times it.

use unstall_tree::{Repo, Tree};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let repo = Repo::find(&std::env::current_dir()?)?.ok_or("this folder is not in a git repository")?;
    let mut tree = Tree::open(&repo)?;
    for line in std::io::stdin().lines() {
        line?;
        println!("{}", tree.snapshot()?);
    }
    Ok(())
}
