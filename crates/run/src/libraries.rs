//! Tells by their names which files ask for libraries, and which steps of a script install those.

use std::path::Path;

use crate::topics::is_in;

/// These say which libraries a project needs, or where they come from.
const MANIFESTS: &str = "package.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml pyproject.toml setup.py \
    setup.cfg Pipfile environment.yml environment.yaml Gemfile composer.json";
/// A program with one of these for an argument installs libraries.
const INSTALLING: &str = "i ci sync restore download fetch";
/// So does one with one of these in its name or an argument's.
const INSTALL_SCRIPTS: &str = "install deps dependencies";
/// These install when they are called with options alone.
const INSTALLERS: &str = "yarn bundle";
/// These only say where and how the next steps run, as a program or as its first argument.
const PREPARING: &str = "cd pushd popd export source . eval set unset workon";
const SELECTING: &str = "activate use load shell";
/// Their arguments are files, whatever those are called.
const PLACING: &str = "cp ln mv rm mkdir rsync install touch echo cat";

pub fn is_manifest(file: &Path) -> bool {
    let (path, name) = (file.to_string_lossy(), file.file_name().unwrap_or_default().to_string_lossy());
    match file.extension().and_then(|it| it.to_str()) {
        Some("txt" | "in" | "pip") => path.contains("requirements") || name.contains("constraints"),
        Some("patch") => file.iter().any(|folder| folder == "patches"),
        _ => is_in(MANIFESTS, &name) || is_lock(file),
    }
}

pub fn is_lock(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    [".lock", ".lockb", "-lock.json", "-lock.yaml"].iter().any(|ending| name.ends_with(ending))
}

/// What one step of a setup does.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Prepares,
    Places,
    Installs,
    Unknown,
}

/// Returns what of `script` is to run when the libraries change, if it is known to install any.
///
/// It is written for an empty worktree. So a step that places files may fail a second time, and one that is unknown
/// may overwrite a file in the user's checkout. After an install, that may also make anew what the install has removed.
pub fn install_steps(script: &str, is_checkout: bool) -> Option<String> {
    let (script, mut steps, mut installs) = (script.replace("\\\n", " "), Vec::new(), false);
    for text in script.split([';', '\n']).flat_map(|it| it.split("&&")).map(str::trim) {
        match step(text)? {
            Step::Unknown if installs && is_checkout => return None,
            Step::Unknown if !installs => continue,
            Step::Places => continue,
            step => installs |= step == Step::Installs,
        }
        steps.extend(Some(text).filter(|it| !it.is_empty()));
    }
    installs.then(|| steps.join(" && "))
}

/// Returns nothing for a part of a group, a condition or a quotation, which cannot run alone.
fn step(text: &str) -> Option<Step> {
    let words = shlex::split(text).filter(|_| text.matches('(').count() == text.matches(')').count())?;
    let mut words = words.iter().skip_while(|word| word.contains('='));
    let Some(program) = words.next().and_then(|it| it.rsplit('/').next()) else {
        return Some(if text.starts_with('#') { Step::Places } else { Step::Prepares });
    };
    let arguments = Vec::from_iter(words.filter(|word| !word.starts_with('-')).map(String::as_str));
    let is_install_script =
        |name: &str| name.split(['-', '_', '.', ':', '/']).any(|it| is_in(INSTALL_SCRIPTS, it));
    Some(match program {
        _ if is_in("if for while case {", program) => return None,
        _ if is_in(PREPARING, program) || arguments.first().is_some_and(|it| is_in(SELECTING, it)) => {
            Step::Prepares
        }
        // An install removes what has been put among the libraries.
        _ if is_in(PLACING, program) && text.contains("node_modules") => Step::Unknown,
        _ if is_in(PLACING, program) => Step::Places,
        _ if arguments.iter().any(|it| is_in(INSTALLING, it)) => Step::Installs,
        _ if is_in(INSTALLERS, program) && arguments.is_empty() => Step::Installs,
        _ if arguments.iter().chain([&program]).any(|it| is_install_script(it)) => Step::Installs,
        _ => Step::Unknown,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_steps_that_install_run_again() {
        for (script, again) in [
            ("./generate-env.sh && npm ci && cp .env.example .env", "npm ci"),
            (r#"ln -s "$UNSTALL_CHECKOUT/.env" .env; yarn --immutable;"#, "yarn --immutable"),
            (
                "uv venv && . .venv/bin/activate && uv pip install .",
                ". .venv/bin/activate && uv pip install .",
            ),
            (
                "CI=1\n# Libraries\ncd web && HUSKY=0 ./install-libs.sh",
                "CI=1 && cd web && HUSKY=0 ./install-libs.sh",
            ),
            ("conda activate a && pip install .", "conda activate a && pip install ."),
            ("make deps; sh bin/install.sh", "make deps && sh bin/install.sh"),
            (r#"cd deps && cp -r "$UNSTALL_CHECKOUT/deps" deps"#, ""),
            ("./bootstrap.sh", ""),
            ("(cd web && npm ci)", ""),
            ("if test -e a; then npm ci; fi", ""),
            ("sh -c 'rm a; npm ci'", ""),
        ] {
            let steps =
                [true, false].map(|is_checkout| install_steps(script, is_checkout).unwrap_or_default());
            assert_eq!(steps, [again; 2], "{script}");
        }
    }

    #[test]
    fn what_follows_an_install_runs_with_it_and_so_neither_runs_in_the_checkout() {
        for script in ["npm ci && npm run db:reset", "npm ci && ln -s ../src node_modules/app"] {
            assert_eq!(
                (install_steps(script, false).as_deref(), install_steps(script, true)),
                (Some(script), None)
            );
        }
    }

    #[test]
    fn a_manifest_is_known_by_its_name_or_its_folder() {
        for file in
            ["requirements/base.txt", "dev-requirements.txt", "web/.npmrc", "patches/ms.patch", "uv.lock"]
        {
            assert!(is_manifest(file.as_ref()), "{file}");
        }
        for file in ["docs/requirements.md", "src/constraints.py", "notes.txt", "src/file-lock.ts"] {
            assert!(!is_manifest(file.as_ref()), "{file}");
        }
    }
}
