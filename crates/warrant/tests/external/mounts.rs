//! A full disk and a read-only one, each a real mount in a namespace of its own.

use crate::sandbox::{BINARY, Sandbox, assert_has, succeed};

/// Runs a shell script, in which `$W` is the binary, where it may mount.
fn with_mounts(sandbox: &Sandbox, script: &str) -> String {
    succeed(
        sandbox
            .program("unshare")
            .args(["--map-root-user", "--mount", "sh", "-euc", script])
            .env("W", BINARY),
    )
}

#[test]
fn l2_a_full_disk_refuses_writes_by_name_and_still_serves_reads() {
    // Each round frees one more page, so that the disk runs out at every step of a write in turn.
    let script = r#"
        mkdir disk; mount -t tmpfs -o size=2m none disk; cd disk
        $W init; $W note add before
        cat /dev/zero > filler 2>/dev/null || true
        for round in $(seq 60); do
            if $W note add "round $round" 2>../said; then echo "acknowledged $round"; else cat ../said; fi
            $W brief | grep -q Notes
            [ $((round % 20)) != 0 ] || { rm -r .warrant/local; cat /dev/zero >> filler 2>/dev/null || true; }
            truncate -s -4096 filler
        done
        rm filler; $W note add after; $W check; $W list note"#;
    let printed = with_mounts(&Sandbox::new(), script);
    let errors: Vec<_> = printed.lines().filter(|line| line.starts_with("error:")).collect();
    let acknowledged: Vec<_> =
        printed.lines().filter_map(|line| line.strip_prefix("acknowledged ")).collect();
    assert!(!errors.is_empty() && !acknowledged.is_empty(), "{printed}");
    for error in errors {
        assert!(error.contains("No space left") || error.contains("disk is full"), "{error}");
    }
    assert_eq!(printed.matches("[noted]").count(), acknowledged.len() + 2);
    acknowledged.iter().for_each(|round| assert_has(&printed, format!("[noted] round {round}\n")));
}

#[test]
fn l7_a_read_only_checkout_can_be_read() {
    let sandbox = Sandbox::new();
    sandbox.put("a", "1");
    let claim = sandbox.id(&["claim", "add", "it holds", "--check", "true", "--input", "a"]);
    sandbox.text(&["verify"]);
    sandbox.put("a", "2");
    sandbox.commit();
    sandbox.git("clone -q . ../fresh");
    let script = r#"
        mount --bind . .; mount -o remount,bind,ro "$PWD"; cd "$PWD"
        $W brief; $W search holds; $W check; ! $W note add x 2>&1"#;
    for checkout in [sandbox.at("../fresh"), sandbox] {
        let printed = with_mounts(&checkout, script);
        assert_eq!(printed.matches(&format!("{claim} [suspect]")).count(), 2, "{printed}");
        assert_has(&printed, "Read-only file system");
    }
}

#[test]
fn leases_work_where_a_sandbox_makes_git_read_only() {
    let sandbox = Sandbox::new();
    let goal = sandbox.id(&["intent", "add", "goal"]);
    let [outer, inner] =
        ["outer", "inner"].map(|title| sandbox.id(&["job", "add", title, "--for", &goal]));
    sandbox.id(&["job", "take", &outer, "--as", "outside"]);
    let script = format!(
        "mount --bind .git .git; mount -o remount,bind,ro .git; $W job take {inner} --as inside; ! $W job take {outer} 2>&1"
    );
    assert_has(with_mounts(&sandbox, &script), "held by outside");
    assert_has(sandbox.failure(&["job", "take", &inner]), "held by inside");
}
