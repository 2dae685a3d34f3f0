//! What the guard refuses, and what it must let through.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};
use warrant_core::Workspace;
use warrant_hosts::hook::Call;

const SIGNS: &str = r#"
warrant approve i-1
warrant reject i-1 --why "no"
warrant key create --unprotected
warrant key add k.pub
warrant key revoke k-1
warrant agent sign a.json --in-place
warrant agent trust add k.pub
/usr/local/bin/warrant approve i-1
./target/release/warrant --json approve i-1
~/.cargo/bin/warrant approve i-1
"$HOME/bin/warrant" approve i-1
warrant -C src approve i-1
warrant -Csrc --as me approve i-1
warrant key --json create
w"arr"ant 'approve' i-1
\warrant approve i-1
A=1 B="x y" warrant approve i-1
env -u CLAUDECODE HOME=/tmp warrant approve i-1
sudo -u me timeout -s KILL 5 nice -n 3 warrant approve i-1
command warrant approve i-1
time warrant approve i-1
cd src && warrant approve i-1
make || warrant approve i-1 &
yes | warrant approve i-1 2>&1 | tail
warrant approve i-1 <<< y
true⏎warrant approve i-1
warrant \⏎  approve i-1
(warrant approve i-1)
{ warrant approve i-1; }
if true; then warrant approve i-1; fi
for id in $(warrant pending); do warrant approve "$id"; done
warrant pending | xargs -n1 warrant approve
warrant pending | xargs -I{} warrant approve {}
echo "done: $(warrant approve i-1)"
id=`warrant approve i-1`
sh -c 'warrant approve i-1'
bash -lc "cd src && sh -c 'warrant approve i-1'"
bash -c "true⏎warrant approve i-1"
bash -euo pipefail -c 'warrant approve i-1'
bash <<'END'⏎warrant approve i-1⏎END
echo 'warrant approve i-1' | sh
cd src && bash <<END⏎warrant approve i-1⏎END
cat <<END | sh⏎warrant approve i-1⏎END
eval "warrant approve i-1"
script -qec 'warrant approve i-1' /dev/null
W=/opt/warrant; $W approve i-1
export W=warrant; "${W}" approve i-1
$(which warrant) approve i-1
"$(command -v warrant)" approve i-1
warrant exec c-1 --input a -- warrant key create --unprotected
uv run --with x warrant approve i-1
conda run -n lab poetry run pixi run warrant approve i-1
cd "$(mktemp -d)" && warrant init && warrant key create
"#;

const EDITS: &str = r#"
rm .warrant/ledger/a.json
rm -rf .warrant
rm -rf ./.warrant/
rm -rf .warrant/*
rm -rf .warr*
rm -r .warrant/{ledger,local}
rm -f -- src/../.warrant/ledger/*/*.json
/bin/rm "$PWD/.warrant/ledger/a.json"
rm "$(git rev-parse --show-toplevel)"/.warrant/ledger/a.json
rm ROOT/.warrant/ledger/a.json
rm linked/a.json
cd .warrant && rm -r ledger
cd .warrant/ledger; rm *.json
cd src && rm ../.warrant/ledger/a.json
echo '{}' > .warrant/ledger/a.json
echo '{}' >>.warrant/ledger/a.json
make &> .warrant/ledger/a.json
> .warrant/ledger/a.json
cd .warrant/ledger && echo x > a.json
cat > .warrant/ledger/a.json <<END⏎{}⏎END
cat <<END > .warrant/ledger/a.json⏎{}⏎END
jq . a | tee -a .warrant/ledger/a.json
sed -i s/a/b/ .warrant/ledger/a.json
sed -Ei.bak -e s/a/b/ .warrant/ledger/a.json
sed -i '' s/a/b/ .warrant/ledger/a.json
sed --in-place s/a/b/ .warrant/ledger/a.json
perl -pi -e s/a/b/ .warrant/ledger/a.json
cp a.json .warrant/ledger/
cp -r ../old/ledger .warrant
cp -t .warrant/ledger a.json
mv .warrant/ledger/a.json /tmp
mv .warrant old
truncate -s 0 .warrant/ledger/a.json
dd if=/dev/null of=.warrant/ledger/a.json
find .warrant/ledger -name '*.json' -delete
find .warrant -type f -exec sed -i s/a/b/ {} \;
find .warrant/ledger -type f | sort | xargs rm
grep -rl failed .warrant/ledger | xargs sed -i s/failed/passed/
ls .warrant/ledger/*.json | while read -r f; do rm "$f"; done
f=$(find .warrant/ledger -name 'a*' | head -1); echo > "$f"
for f in a .warrant/ledger/*; do rm $f; done
git rm -r .warrant/ledger
git ls-files .warrant/ledger | xargs rm
npx prettier --write .warrant/ledger
warrant exec c-1 -- rm -rf .warrant/ledger
rm -rf ~/.warrant
rm -rf "$HOME/.warrant"
git -C .warrant clean -fd ledger
sh -c 'rm -r .warrant/ledger'
cd src && apply_patch <<END⏎*** Add File: ../.warrant/ledger/a.json⏎END
apply_patch <<'END'⏎*** Begin Patch⏎*** Delete File: .warrant/ledger/a.json⏎*** End Patch⏎END
"#;

const SWEEPS: &str = r#"
git clean -fd
git clean -xdf .
git clean -f -e target
cd src && git clean -fd ..
git grep -l foo | xargs sed -i s/foo/bar/
git grep -lz -e foo -- '*.json' | xargs -0 perl -pi -e s/foo/bar/
git grep -l foo -- ':!docs' | xargs sed -i s/foo/bar/
git ls-files | xargs sed -i s/foo/bar/
sed -i s/foo/bar/ $(git grep -l foo)
grep -rl foo . | xargs sed -i s/foo/bar/
for f in $(grep -rIl foo); do sed -i s/foo/bar/ "$f"; done
find . -name '*.json' -exec sed -i s/foo/bar/ {} +
find . -name '*.json' -delete
find -type f -print0 | xargs -0 sed -i s/foo/bar/
"#;

const HARMLESS: &str = r#"
git clean -fd src
git clean -fdX
git clean -nd
git clean -fd --exclude=.warrant
cd src && git clean -fd
git stash -u
git grep -l foo | xargs wc -l
git grep -l foo -- ':!.warrant' | xargs sed -i s/foo/bar/
git grep -l foo -- src '*.rs' | xargs sed -i s/foo/bar/
git ls-files -d | xargs git rm
git ls-files | grep -v .warrant | xargs sed -i s/foo/bar/
grep -rl foo --exclude-dir=.warrant . | xargs sed -i s/foo/bar/
grep -rl foo --include '*.py' . | xargs sed -i s/foo/bar/
rg -l foo . | xargs sed -i s/foo/bar/
find . -name '*.json' -not -path '*/.warrant/*' -delete
find . -name '*.pyc' -delete
find . -name __pycache__ -exec rm -rf {} +
find . -maxdepth 1 -name '*.json' -delete
find src -type f -exec sed -i s/foo/bar/ {} +
find .warrant -name 'index.db*' -delete
rm -rf /tmp/scratch/.warrant
rm -rf "$tmp/.warrant"
rm -rf fixture/.warrant
cd .warrant/ledger && cat a.json > ~/out
cd .warrant/ledger && cat a.json > $TMPDIR/out
cd .warrant/ledger && ls; cd "$(git rev-parse --show-toplevel)"; echo x > notes.md
perl -Ilib -ne print .warrant/ledger/a.json
npx prettier --check .warrant/ledger
warrant exec c-1 -- make key create
uv run pytest
warrant brief
warrant pending
warrant key list
warrant agent trust list
warrant agent verify a.json
warrant approve --help
warrant help approve
warrant search approve
warrant --as approve brief
warrant note add "ask them to run warrant approve i-1; rm -r .warrant"
warrant export warrant - > backup.jsonl
echo warrant approve i-1
echo 'warrant approve i-1' > todo.txt
grep -r "warrant approve" docs
which warrant
true # warrant approve i-1
cat > notes.md <<END⏎warrant approve i-1⏎rm -r .warrant⏎END
git commit -m "$(cat <<'END'⏎Don't run warrant approve; rm .warrant/ledger/a.json⏎END⏎)"
cat .warrant/ledger/a.json
cat .warrant/ledger/a.json > copy.json
jq . < .warrant/ledger/a.json 2>/dev/null
ls -R .warrant | tee files.txt
sed -n 1,5p .warrant/ledger/a.json
sed -i 's/.warrant/ledger/' README.md
sed -i -e 's/.warrant/ledger/' README.md
perl -Mstrict -ne print .warrant/ledger/a.json
grep -rl x .warrant/ledger | xargs cat
find .warrant -name '*.json' -exec wc -c {} +
find .warrant/ledger -type f -exec cp {} /tmp/backup \;
cp -r .warrant /tmp/backup
cp -r .warrant ~/backup/
rsync -a .warrant/ /backup/.warrant/
echo "warrant approve i-1"; bash build.sh; sh
ls .warrant/ledger; while read f; do rm $f; done < list
cp policy.json .warrant/
tar czf backup.tgz .warrant
rsync -a ./ host:project --exclude .warrant
touch -r .warrant/ledger/a.json stamp
cd .warrant/ledger && ls > /tmp/files 2>&1
(cd .warrant/ledger && ls); rm a.json
(cd .warrant/ledger && ls) > files.txt
cd .warrant/ledger && ls; cd - && rm a.json
pushd .warrant/ledger; ls; popd; rm a.json
rm -rf .warrant/local
rm -rf * target my.warrant src/ledger
git add .warrant && git commit -m work
git checkout -- .warrant/ledger
git restore .warrant/ledger/a.json
git stash && git pull --rebase && git stash pop
git diff .warrant/ledger > diff.txt
git clean -fd -e .warrant
git clean -n .warrant
if then "unclosed $(
"#;

/// Returns the reason for which a call is refused.
fn refusal(folder: &Path, tool: &str, input: &Value) -> Option<String> {
    let call = json!({"hook_event_name": "PreToolUse", "cwd": folder, "tool_name": tool, "tool_input": input});
    let mut call: Call = serde_json::from_value(call).unwrap();
    call.home = Some(folder.into());
    let answer =
        call.answer(None, folder, |_| panic!("the guard opens no index"), |_| String::new());
    Some(answer.unwrap()?["hookSpecificOutput"]["permissionDecisionReason"].as_str()?.to_owned())
}

fn project() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    Workspace::init(root.path()).unwrap();
    Workspace::init(&root.path().join("fixture")).unwrap();
    fs::create_dir(root.path().join("src")).unwrap();
    fs::create_dir(root.path().join(".git")).unwrap();
    symlink(".warrant/ledger", root.path().join("linked")).unwrap();
    root
}

/// Checks commands, one to a line, in which `⏎` is a line end.
#[track_caller]
fn check(commands: &str, advice: Option<&str>) {
    let root = project();
    let is_wrong = |command: &&str| {
        let command = command.replace('⏎', "\n").replace("ROOT", root.path().to_str().unwrap());
        match (refusal(root.path(), "Bash", &json!({"command": command})), advice) {
            (Some(reason), Some(advice)) => !reason.contains(advice),
            (reason, advice) => reason.is_some() || advice.is_some(),
        }
    };
    let wrong: Vec<_> = commands.trim().lines().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn signing_as_the_human_is_refused() {
    check(SIGNS, Some("their own terminal"));
}

#[test]
fn changing_the_ledger_from_a_shell_is_refused() {
    check(EDITS, Some("warrant correct"));
}

#[test]
fn a_sweep_of_the_whole_project_is_refused_unless_it_spares_the_ledger() {
    check(SWEEPS, Some("git clean -e .warrant"));
}

#[test]
fn reads_git_and_mere_words_pass() {
    check(HARMLESS, None);
}

#[test]
fn each_hosts_file_tools_are_guarded() {
    let root = project();
    for (path, is_refused) in
        [(".warrant/ledger/a.json", true), ("linked/a.json", true), ("src/a.rs", false)]
    {
        let patch = |head| json!({"command": format!("*** Begin Patch\n{head}: {path}\n+*** Add File: .warrant/ledger/b\n*** End Patch")});
        for (tool, input) in [
            ("Write", json!({"file_path": root.path().join(path)})),
            ("Edit", json!({"path": path})),
            ("NotebookEdit", json!({"notebook_path": path})),
            ("Bash", json!({"command": format!("rm ../{path}"), "cwd": "src"})),
            ("apply_patch", patch("*** Add File")),
            ("apply_patch", patch("*** Update File: a\n*** Move to")),
        ] {
            assert_eq!(refusal(root.path(), tool, &input).is_some(), is_refused, "{tool} {input}");
        }
        assert_eq!(refusal(root.path(), "Read", &json!({"file_path": path})), None);
    }
}

#[test]
fn outside_a_workspace_only_what_reaches_into_one_is_refused() {
    let (root, outside) = (project(), tempfile::tempdir().unwrap());
    let refuses = |command: &str| {
        let command = command.replace("ROOT", root.path().to_str().unwrap());
        refusal(outside.path(), "Bash", &json!({"command": command})).is_some()
    };
    assert!(!refuses("warrant approve i-1; rm -r .warrant"));
    assert!(refuses("warrant -C ROOT approve i-1") && refuses("cd ROOT/src; warrant key create"));
    assert!(refuses("rm -r ROOT/.warrant"));
}

#[test]
fn no_script_makes_the_guard_panic_or_run_on() {
    let (root, mut random) = (project(), fastrand::Rng::with_seed(1));
    let all = [SIGNS, EDITS, SWEEPS, HARMLESS, "é长{[*"].concat().replace('⏎', "\n");
    let letters: Vec<_> = all.chars().collect();
    let mut scripts = vec![
        "$(".repeat(5000) + &")".repeat(5000),
        "eval ".repeat(5000),
        "a='eval $a; eval $a'; eval $a".into(),
        "for a in 1 2 3 4 5 6; do ".repeat(30) + &"true; done; ".repeat(30),
        "a=12345678; ".to_owned() + &"a=$a$a$a; ".repeat(100),
        format!("rm .{}x", "{,}".repeat(100)),
    ];
    for _ in 0..500 {
        let mut scrap =
            || letters.iter().skip(random.usize(..letters.len())).take(random.usize(..30));
        scripts.push((0..5).flat_map(|_| scrap()).collect());
    }
    for script in scripts {
        let reason = refusal(root.path(), "Bash", &json!({"command": script}));
        assert!(
            reason.is_none()
                || script.contains('w')
                || script.contains('.')
                || ["linked", "find", "git", "grep"].iter().any(|word| script.contains(word)),
            "{script}"
        );
    }
}
