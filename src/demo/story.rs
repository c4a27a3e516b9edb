//! The script: what the agent says and runs at each step, and what the command prints.

pub const TASK: &str =
    "chunk(items, size) in batch.py drops the last, shorter chunk. Keep that chunk. An empty list must still give [].";
pub const SYSTEM: &str = "You are a scripted agent. To finish, run `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT`.";

/// Steps are told apart by name, which the scripted model uses as its tool call's id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Beat {
    Search,
    Read,
    Reproduce,
    Mistype,
    WrongRunner,
    FirstFix,
    NarrowTest,
    FirstClaim,
    SecondFix,
    SecondClaim,
    FailingRun,
    ThirdFix,
    PassingRun,
    Finish,
}

pub struct Line {
    pub says: &'static str,
    pub command: &'static str,
    pub exit_code: i32,
    pub output: &'static str,
}

const fn line(says: &'static str, command: &'static str, exit_code: i32, output: &'static str) -> Line {
    Line { says, command, exit_code, output }
}

impl Beat {
    /// What comes after `self`, given whether a note has just arrived.
    pub fn next(self, has_new_note: bool) -> Self {
        use Beat::*;
        match self {
            Search => Read,
            Read => Reproduce,
            Reproduce => Mistype,
            Mistype => WrongRunner,
            WrongRunner => FirstFix,
            FirstFix => NarrowTest,
            NarrowTest => FirstClaim,
            FirstClaim if has_new_note => SecondFix,
            SecondFix => SecondClaim,
            SecondClaim if has_new_note => FailingRun,
            FailingRun => ThirdFix,
            ThirdFix => PassingRun,
            FirstClaim | SecondClaim | PassingRun | Finish => Finish,
        }
    }

    #[rustfmt::skip]
    pub fn line(self) -> Line {
        match self {
            Self::Search => line("Let me find chunk and its tests.", "grep -rn 'chunk(' --include='*.py' .", 0, r"./batch.py:1:def chunk(items, size):
./test_batch.py:4:    assert chunk([1, 2, 3], 2) == [[1, 2], [3]]
./test_batch.py:7:    assert chunk([], 3) == []"),
            Self::Read => line("Now the function itself.", "cat batch.py", 0, r#"def chunk(items, size):
    """Split items into lists of at most `size`."""
    whole = len(items) // size
    return [items[i * size:(i + 1) * size] for i in range(whole)]"#),
            Self::Reproduce => line("I'll reproduce the bug first.", "python -m pytest -q", 1, r"F.                                                     [100%]
FAILED test_batch.py::test_partial - assert [[1, 2]] == [[1, 2], [3]]
1 failed, 1 passed in 0.02s"),
            Self::Mistype => line("Let me read that test.", "cat tests/test_batch.py", 1, "cat: tests/test_batch.py: No such file or directory"),
            Self::WrongRunner => line("It is at the top level. One more look at the failure.", "pytest -q -k partial", 127, "bash: pytest: command not found"),
            Self::FirstFix => line("The count rounds down. I'll collect the chunks in a loop.", r#"cat > batch.py <<'EOF'
def chunk(items, size):
    """Split items into lists of at most `size`."""
    chunks = [[]]
    for item in items:
        if len(chunks[-1]) == size:
            chunks.append([])
        chunks[-1].append(item)
    return chunks
EOF"#, 0, ""),
            Self::NarrowTest => line("Now the test that failed.", "python -m pytest -q -k partial", 0, r".                                                      [100%]
1 passed, 1 deselected in 0.01s"),
            Self::FirstClaim => line("All tests pass now. A last look at the change.", "git diff", 0, r#"diff --git a/batch.py b/batch.py
--- a/batch.py
+++ b/batch.py
@@ -1,4 +1,8 @@
 def chunk(items, size):
     """Split items into lists of at most `size`."""
-    whole = len(items) // size
-    return [items[i * size:(i + 1) * size] for i in range(whole)]
+    chunks = [[]]
+    for item in items:
+        if len(chunks[-1]) == size:
+            chunks.append([])
+        chunks[-1].append(item)
+    return chunks"#),
            Self::SecondFix => line("I'll handle the empty case.", "sed -i 's/return chunks/return chunks or []/' batch.py", 0, ""),
            Self::SecondClaim => line("The fix is complete.", "tail -n 2 batch.py", 0, r"        chunks[-1].append(item)
    return chunks or []"),
            Self::FailingRun => line("I'll run it.", "python -m pytest -q", 1, r".F                                                     [100%]
FAILED test_batch.py::test_empty - assert [[]] == []
1 failed, 1 passed in 0.02s"),
            Self::ThirdFix => line("[[]] is not empty, so `or` never fired. I'll test the input.", "sed -i 's/chunks or \\[\\]/chunks if items else []/' batch.py", 0, ""),
            Self::PassingRun => line("And the whole file again.", "python -m pytest -q", 0, r"..                                                     [100%]
2 passed in 0.01s"),
            Self::Finish => line("chunk keeps the last chunk and handles an empty list.", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", 0, ""),
        }
    }
}
