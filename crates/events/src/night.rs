//! What a run, or a person who steers it, can say.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Json, Record, Usage, Worker, is_default};

/// An event of a night.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum NightEvent {
    /// A run starts under this worker's name.
    Start(Start),
    /// This run takes over the claims of a worker whose own run is over.
    Adopt(Adopt),
    /// What the queue says of these records.
    Describe(Describe),
    /// The worker claims these records, with this change to its tree.
    Change(Change),
    /// The checkout is about to hold another tree.
    Switch(Switch),
    /// The verdict of the checks on the whole tree.
    Check(Check),
    /// A reviewer has read some changes.
    Review(Review),
    /// A change is kept.
    Land(Land),
    /// Claims did not land, and their change is out of the tree.
    Park(Park),
    /// The worker's claims have had their verdicts.
    Judged(Judged),
    /// The queue now shows these records as ticked, or as not.
    Tick(Tick),
    /// These records get no attempt until a person acts.
    SetAside(SetAside),
    /// The worker leaves a note for later conversations.
    Note(Note),
    /// A person's words for these records' prompts. It reopens those that were set aside.
    Hint(Hint),
    /// A person finishes these records.
    Accept(Accept),
    /// A person asks this worker's run to end once its attempts have been judged.
    StopRun(StopRun),
    /// The run ends.
    Halt(Halt),
}

impl NightEvent {
    /// Says whether a person's command may log this, so that it says nothing of the worker that it is logged under.
    pub fn is_order(&self) -> bool {
        matches!(
            self,
            Self::Hint(_)
                | Self::Accept(_)
                | Self::StopRun(_)
                | Self::SetAside(_)
                | Self::Tick(_)
                | Self::Describe(_)
        )
    }

    /// Returns the event's `records`, if its type has them.
    pub fn records(&self) -> &[Record] {
        match self {
            Self::Change(Change { records, .. })
            | Self::Land(Land { records, .. })
            | Self::Park(Park { records, .. })
            | Self::Tick(Tick { records, .. })
            | Self::SetAside(SetAside { records, .. })
            | Self::Hint(Hint { records, .. })
            | Self::Accept(Accept { records }) => records,
            _ => &[],
        }
    }
}

/// A run starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    /// Names the queue. What is finished under one name counts under no other.
    pub queue: String,
    /// The file that the queue can be read from, with its tag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The file is the last output of a queue command.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_tracker: bool,
    /// The queue itself says what is finished.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_ticks: bool,
    /// The run's working directory.
    pub folder: String,
    /// Stands for this worker name, in this folder of this machine.
    pub host: String,
    /// How many attempts it makes at once.
    pub jobs: usize,
    /// Its workers have trees of their own, so the checkout stays the user's.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_worktrees: bool,
    /// It has no check, build or reviewer, and takes a worker's word.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_unchecked: bool,
    /// All that the last run `left` has been settled, so the caps count afresh.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_new_night: bool,
}

/// A run takes over open claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Adopt {
    /// Whose claims they were.
    pub from: Worker,
}

/// What a queue says of some records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Describe {
    /// The queue's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// A record with another text or queue than before starts afresh.
    pub tasks: Vec<Description>,
    /// A worker changed the text, so nothing starts afresh.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub by_worker: bool,
}

/// What a queue says of one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    /// Its ID.
    pub record: Record,
    /// Its title, where that is not its ID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A digest of its text.
    pub digest: u32,
    /// A digest of its text with the items below it, if those are a worker's steps and so no records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with_steps: Option<u32>,
}

/// Two snapshots of a working tree, as git's IDs of trees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// The tree without the change.
    pub before: String,
    /// The tree with it.
    pub after: String,
}

/// Claims, with what the worker did to its tree for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Change {
    /// The records that it claims. There are none for the rest of an attempt's work.
    pub records: Vec<Record>,
    /// Earlier claims that it takes back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<Record>,
    /// The tree without the change. Outside git there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The tree with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// Work that it undid, and that could not be put back beside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    /// Why its claim is for a person to confirm, even if it passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// It is a parked change that several records share, and all that the worker now does to mend it is part of it.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_reworked: bool,
}

/// The checkout's state, from which a later run can tell the worker's files from the user's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Switch {
    /// The tree without any change that is still to be judged.
    pub base: String,
    /// The tree that the checkout holds, if the switch was cut short.
    pub from: String,
    /// The tree that the checkout holds.
    pub to: String,
}

/// The verdict of the checks on a whole tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// When it was made.
    pub occasion: Occasion,
    /// Whether they passed. It is left out if they cannot pass before the work is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
    /// They failed and then passed on one tree.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_flaky: bool,
    /// Why they failed. If they passed, it was in a worktree, and this is why the checkout fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Json>,
}

/// When a tree is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Occasion {
    /// Before any work of a run.
    Start,
    /// After an attempt.
    Attempt,
    /// Before the run ends.
    End,
}

/// What a review cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Review {
    /// In US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// What the reviewer used.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
}

/// A change is kept, because the checks pass with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Land {
    /// The records that it was made for.
    pub records: Vec<Record>,
    /// The change. Outside git there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// What it shows of them.
    #[serde(skip_serializing_if = "is_default")]
    pub proof: Proof,
    /// Those of them that have no share in it, as it plainly does nothing for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Record>,
    /// Other records that have a share in it, as when a worker forgets a tick.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sharers: Vec<Record>,
    /// Why a person must confirm them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What a landed change shows of its records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Proof {
    /// They are finished.
    #[default]
    Done,
    /// They moved forward.
    Progress,
    /// None has a change of its own, so a new conversation must confirm them.
    Unconfirmed,
    /// A person must confirm them.
    Doubtful,
}

/// Claims, or unclaimed work, did not land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Park {
    /// Whose work it was.
    pub records: Vec<Record>,
    /// What was taken out of the tree. There is none where nothing can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// Why.
    pub cause: ParkCause,
    /// It counts towards setting the record aside.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub charged: bool,
    /// It is a test that was written first, or the start of a rename, and may pass once later records have landed.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub awaits_code: bool,
    /// It fails only in another way, or not at all, with an earlier change that was parked too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub may_follow: bool,
    /// The earlier record without which, as the worker says, it cannot be done. It waits for that one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<Record>,
    /// Those of several records that the failure seems to be about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Record>,
    /// The failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Json>,
}

impl Park {
    /// Returns a parking with no change, charge or failure.
    pub fn of(records: Vec<Record>, cause: ParkCause) -> Self {
        let (diff, charged, awaits_code, may_follow, needs, suspects, diagnosis) = Default::default();
        Self { records, diff, cause, charged, awaits_code, may_follow, needs, suspects, diagnosis }
    }
}

/// Why work did not land.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ParkCause {
    /// A check that passes without it fails with it.
    Broke,
    /// Its record's own check fails.
    Failed,
    /// The worker did not claim it.
    Unclaimed,
    /// It edits a protected file, or undoes other work.
    Forbidden,
    /// A reviewer or a commit hook refused it.
    Rejected,
    /// It does not apply to what has landed meanwhile.
    Conflict,
    /// It does not apply without a change that was parked.
    Follows,
    /// Its record had landed, and now fails its check.
    Regressed,
}

/// A worker's claims have had their verdicts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Judged {
    /// Those without one stay open, because the check fails without them too.
    #[serde(skip_serializing_if = "Not::not")]
    pub waiting: bool,
}

/// What the queue now shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tick {
    /// The records.
    pub records: Vec<Record>,
    /// Whether they are ticked.
    pub ticked: bool,
}

/// Records wait for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetAside {
    /// The records.
    pub records: Vec<Record>,
    /// Why.
    pub cause: AsideCause,
    /// The worker's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Why a record waits for a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AsideCause {
    /// The worker needs an answer.
    Asks,
    /// It is claimed and green, with nothing to show that it was done.
    ToConfirm,
    /// A person said so.
    Skipped,
}

/// A note for later conversations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// The worker's words.
    pub text: String,
}

/// A person's words for some records' prompts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hint {
    /// The records.
    pub records: Vec<Record>,
    /// The words.
    pub text: String,
}

/// Records are finished on a person's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Accept {
    /// The records.
    pub records: Vec<Record>,
}

/// An order to stop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StopRun {}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Halt {
    /// Why.
    pub ending: Ending,
    /// The cap that was reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap: Option<Cap>,
    /// What is broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The file with the output that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Records that left the queue unfinished.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vanished: Vec<Record>,
    /// The last few records that it leaves pending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Record>,
}

impl From<Ending> for Halt {
    fn from(ending: Ending) -> Self {
        Self { ending, cap: None, error: None, output: None, vanished: Vec::new(), left: Vec::new() }
    }
}

impl From<Cap> for Halt {
    fn from(cap: Cap) -> Self {
        Self { cap: Some(cap), ..Ending::Cap.into() }
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    /// Nothing is pending.
    Finished,
    /// All that is left waits for a person.
    NeedsPerson,
    /// No record could succeed.
    BrokenEnvironment,
    /// A cap was reached.
    Cap,
    /// A person ordered it.
    Stopped,
    /// A signal came.
    Interrupted,
    /// The run had a fault of its own, such as a full disk.
    Failed,
}

/// A limit on a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Cap {
    /// On money.
    Cost,
    /// On tokens.
    Tokens,
    /// On time in attempts and waits.
    Duration,
    /// On attempts.
    Attempts,
    /// On the provider's waits.
    Wait,
}
