//! Tells by their names which files ask for libraries, and which steps of a script install those.

use std::path::Path;

/// These say which libraries a project needs, or where they come from.
const MANIFESTS: &str = "package.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml pyproject.toml setup.py \
    setup.cfg Pipfile environment.yml environment.yaml Gemfile composer.json";
/// A program with one of these for an argument installs libraries.
const INSTALLING: &str = "install i ci sync restore deps download fetch";
/// So does a script with one of these in its name.
const INSTALL_SCRIPTS: &str = "install deps dependencies";
/// These install when they are called with options alone.
const INSTALLERS: &str = "yarn bundle";
/// An install removes what these have made in `node_modules`, in a task with one of the next words.
const NODE_RUNNERS: &str = "npm npx pnpm yarn bun bunx";
const MAKING: &str = "build rebuild compile generate gen codegen prepare postinstall";
/// These only say where and how the next steps run, as a program or as its first argument.
const PREPARING: &str = "cd pushd popd export source . eval set unset workon";
const SELECTING: &str = "activate use load shell";
/// Their arguments are files, whatever those are called.
const PLACING: &str = "cp ln mv rm mkdir rsync install touch echo cat";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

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

/// Returns `script` with only the steps that install, if it has any.
///
/// The others are written for an empty worktree. A second time they may fail, or overwrite a file of the user's.
pub fn install_steps(script: &str) -> Option<String> {
    let (script, mut steps, mut installs) = (script.replace("\\\n", " "), Vec::new(), false);
    for step in script.split([';', '\n']).flat_map(|it| it.split("&&")) {
        // A step that is cut out of a group or a quotation cannot run alone.
        let words = shlex::split(step).filter(|_| step.matches('(').count() == step.matches(')').count())?;
        let mut words = words.iter().skip_while(|word| word.contains('='));
        let Some(program) = words.next().and_then(|it| it.rsplit('/').next()) else {
            steps.extend(step.contains('=').then_some(step.trim()));
            continue;
        };
        if is_in("if for while case {", program) {
            return None;
        }
        let arguments = Vec::from_iter(words.filter(|word| !word.starts_with('-')).map(String::as_str));
        let is_preparing =
            is_in(PREPARING, program) || arguments.first().is_some_and(|it| is_in(SELECTING, it));
        let has_part = |list: &str, name: &str| name.split(['-', '_', '.', ':']).any(|it| is_in(list, it));
        let is_install = match program {
            _ if is_preparing || is_in(PLACING, program) => false,
            _ if arguments.iter().any(|it| is_in(INSTALLING, it)) => true,
            _ if is_in(INSTALLERS, program) && arguments.is_empty() => true,
            _ if is_in(NODE_RUNNERS, program) => installs && arguments.iter().any(|it| has_part(MAKING, it)),
            _ => has_part(INSTALL_SCRIPTS, program),
        };
        installs |= is_install;
        steps.extend((is_install || is_preparing).then_some(step.trim()));
    }
    installs.then(|| steps.join(" && "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_steps_that_install_run_again() {
        for (script, again) in [
            ("cp .env.example .env && npm ci && npx prisma generate", "npm ci && npx prisma generate"),
            (r#"ln -s "$UNSTALL_CHECKOUT/.env" .env; yarn --immutable; yarn db:reset"#, "yarn --immutable"),
            (
                "uv venv && . .venv/bin/activate && uv pip install -r r.txt",
                ". .venv/bin/activate && uv pip install -r r.txt",
            ),
            ("CI=1\ncd web && HUSKY=0 ./install-libs.sh", "CI=1 && cd web && HUSKY=0 ./install-libs.sh"),
            ("conda activate a && pip install -r r.txt", "conda activate a && pip install -r r.txt"),
            (
                "./generate-env.sh && npm ci && npm run db:generate && ./restore-db.sh",
                "npm ci && npm run db:generate",
            ),
            ("make deps", "make deps"),
            (r#"cd build && cp -r "$UNSTALL_CHECKOUT/build" build"#, ""),
            ("./bootstrap.sh", ""),
            ("(cd web && npm ci)", ""),
            ("if test -e a; then npm ci; fi", ""),
            ("sh -c 'rm a; npm ci'", ""),
        ] {
            assert_eq!(install_steps(script).unwrap_or_default(), again, "{script}");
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
