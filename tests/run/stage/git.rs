//! What a user sees of the repository.

use super::Stage;

/// Staged, unstaged, untracked, ignored and stashed work, as a user leaves it in the evening.
const EVENING: &str = "
    mkdir -p mine; for file in staged unstaged stashed; do echo old > mine/$file; done
    echo '*.env' > .gitignore; git add -A; git commit -qm Mine
    echo my stashed work > mine/stashed; git stash push -qm 'my stash'
    echo my staged work > mine/staged; git add mine/staged; echo more of it >> mine/staged
    echo my unstaged work > mine/unstaged
    echo my untracked work > mine/untracked
    echo my secret > mine/local.env";

impl Stage {
    /// Commits all that is in the project.
    pub fn commit(&self) {
        self.sh("git add -A; git commit -qm 'By hand' --allow-empty");
    }

    /// Lets the run commit.
    pub fn identify(&self) {
        self.sh("git config user.name User; git config user.email user@example.com");
    }

    /// Leaves uncommitted work of every kind, and returns [`Self::users_work`].
    pub fn leave_work(&self) -> String {
        self.sh(EVENING);
        self.users_work()
    }

    /// Describes the user's branch, files, index and stash.
    pub fn users_work(&self) -> String {
        self.sh(
            "git symbolic-ref HEAD; grep -r '' mine | sort; git status --short mine; git diff --cached mine
            git stash list --format='%H %s' | grep 'my stash'; true",
        )
    }

    /// Returns the commits' subjects, oldest first.
    pub fn subjects(&self) -> Vec<String> {
        self.sh("git log --reverse --format=%s").lines().map(Into::into).collect()
    }

    /// Returns the text of all files under the refs that start with `prefix`.
    pub fn under_refs(&self, prefix: &str) -> String {
        self.sh(&format!(
            "git for-each-ref --format='%(objectname)' {prefix} | git rev-list --objects --stdin | cut -d' ' -f1 |
            git cat-file --batch | tr -cd '[:print:]\\n'"
        ))
    }

    #[track_caller]
    pub fn assert_parked(&self, text: &str) {
        assert!(self.under_refs("refs/unstall/parked").contains(text), "`{text}` is not parked");
        assert!(!self.in_tree().contains(text), "`{text}` is still in the tree");
    }

    #[track_caller]
    pub fn assert_nothing_parked(&self) {
        assert_eq!(self.sh("git for-each-ref refs/unstall/parked"), "");
    }

    /// Returns the text of all the project's files.
    pub fn in_tree(&self) -> String {
        self.sh("grep -rhI --exclude-dir=.git --exclude-dir=.unstall '' .")
    }

    /// Returns the text of all that is in the tree or under a ref.
    pub fn kept(&self) -> String {
        self.in_tree() + &self.under_refs("refs")
    }
}
