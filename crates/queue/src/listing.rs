//! What every kind of queue is read into: a tree of nodes, and the marks that tick them.

use std::iter::successors;
use std::num::NonZeroU32;
use std::sync::OnceLock;

use unstall_events::Record;
use unstall_resizer::QueueEntry;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::index::Index;
use crate::source::Span;

/// The place of a node in its listing.
pub type Place = usize;

/// The node that stands for the whole file.
pub const ROOT: Place = 0;

#[derive(Clone, Debug)]
pub struct Listing {
    /// In the file's order.
    pub nodes: Vec<Node>,
    /// A listing that has these has no tasks among its nodes.
    pub bare: BareRecords,
    /// In the file's order.
    pub marks: Vec<Mark>,
    /// The first of each pair waits for the second.
    pub needs: Vec<(Place, Place)>,
    /// What looks like an open task but is no node, with the reason.
    pub strays: Vec<(String, &'static str)>,
    /// The titles and blocks of sections that hold no task. Tasks that are put back may have stood there.
    pub vacant: Vec<(Span, Span)>,
    /// How a worker ticks a record, if the queue has ticks.
    pub how_to_tick: Option<&'static str>,
    /// The list that was read, in a file that has named lists.
    pub tag: Option<String>,
    /// A change to one mark may mean more than that tick, so the text has to be read again.
    pub has_shared_marks: bool,
}

/// Records that are an ID and nothing else. There may be millions, and a node each would triple their size.
#[derive(Clone, Debug, Default)]
pub struct BareRecords {
    entries: Vec<QueueEntry>,
    index: Index,
}

impl BareRecords {
    /// Returns the entry that a bare ID stands for.
    pub fn entry(id: Record) -> QueueEntry {
        QueueEntry { digest: digest((hash(0, id.as_str()), 0)), ..id.into() }
    }

    /// The same ID again counts once.
    pub fn new(mut entries: Vec<QueueEntry>) -> Self {
        Self { index: Index::of_distinct(&mut entries, |entry| &entry.id), entries }
    }

    pub fn entries(&self) -> &[QueueEntry] {
        &self.entries
    }

    pub fn get(&self, id: &str) -> Option<&QueueEntry> {
        self.index.find(id, |at| &self.entries[at].id).map(|at| &self.entries[at])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Text that stands above tasks, such as a heading with its prose.
    #[default]
    Section,
    /// A record, or a parent of records.
    Task,
    /// It counts as a part of another node: a step, or a second copy.
    Part,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub role: Role,
    /// The file's own ID for a task, or else the one that `names` gives it.
    pub id: Option<Record>,
    pub is_named_by_title: bool,
    pub title: Title,
    pub group: Option<Title>,
    /// The node in whose block this one is written.
    pub holder: u32,
    /// The holder, unless a link names another parent.
    pub parent: u32,
    /// All of it, with its bullet and its children.
    pub block: Span,
    /// Its own text, up to its children.
    pub text: Span,
    /// Its own text after its children.
    pub tail: Span,
    /// The hashes of its title and of the rest of its own text, without ticks.
    pub hashes: (u64, u64),
    /// Why it is left out unless it is ticked.
    pub excuse: Option<Box<Excuse>>,
    /// Tasks go by stage, then by priority, lowest first. Where one is missing, it is the parent's.
    pub stage: Option<f32>,
    pub priority: Option<f32>,
    pub is_serial: bool,
    /// The boxes that a worker has put below it are its steps.
    pub has_added_steps: bool,
    /// Its text as JSON, once that is known, for a kind that has to convert it.
    pub json: OnceLock<Option<Box<str>>>,
}

#[derive(Clone, Debug)]
pub enum Title {
    At(Span),
    Decoded(Box<str>),
}

impl Title {
    fn get<'a>(&'a self, text: &'a str) -> &'a str {
        match self {
            Self::At(span) => &text[*span],
            Self::Decoded(title) => title,
        }
    }
}

impl Default for Title {
    fn default() -> Self {
        Self::At(Span::default())
    }
}

#[derive(Clone, Debug)]
pub struct Excuse {
    /// Completes "it …".
    pub reason: String,
    pub outlook: Outlook,
}

/// What will become of a task that is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// It will never be done, so nothing waits for it.
    Dropped,
    /// Its parent can do without it, but what depends on it cannot.
    SetAside,
    /// The same, and it was never a share of its parent's work.
    Optional,
    /// It is still wanted, by its parent too.
    Waiting,
}

impl Excuse {
    pub fn boxed(reason: impl Into<String>, outlook: Outlook) -> Box<Self> {
        Box::new(Self { reason: reason.into(), outlook })
    }
}

/// The bytes that say whether a node is ticked. A node with several is ticked when they all are.
#[derive(Clone, Debug)]
pub struct Mark {
    pub span: Span,
    pub node: u32,
    /// The step that it is written on, if a worker has put that below `node`. It then ticks nothing.
    pub added_step: Option<NonZeroU32>,
    /// How it was when the listing was made. A reading keeps track from there.
    pub was_ticked: bool,
    /// It is the value of a status field, and so takes a word where a flag takes `true`.
    pub is_status: bool,
    pub lead: Lead,
}

/// What comes before a mark and goes with it, such as `, "passes": `.
#[derive(Clone, Debug)]
pub enum Lead {
    /// Nothing that could be taken out.
    Fixed,
    /// This many bytes.
    Written(u32),
    /// The mark is not there yet, and needs this.
    Missing(Box<str>),
}

impl Node {
    /// Returns a task that is written at `span`, inside `holder`.
    pub fn task(holder: Place, span: Span) -> Self {
        Self { role: Role::Task, ..Self::section(holder, span) }
    }

    pub fn section(holder: Place, span: Span) -> Self {
        Self { holder: holder as u32, parent: holder as u32, block: span, text: span, ..Self::default() }
    }

    pub fn title<'a>(&'a self, text: &'a str) -> &'a str {
        self.title.get(text)
    }

    pub fn group<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        self.group.as_ref().map(|group| group.get(text))
    }

    /// Returns what a message calls it.
    pub fn name<'a>(&'a self, text: &'a str) -> &'a str {
        self.id.as_deref().unwrap_or_else(|| self.title(text))
    }

    pub fn digest(&self) -> u64 {
        digest(self.hashes)
    }
}

impl Listing {
    /// Returns a listing with only its root.
    pub fn new(text: &str) -> Self {
        Self {
            nodes: vec![Node { block: Span::new(0, text.trim_end().len()), ..Node::default() }],
            bare: BareRecords::default(),
            marks: Vec::new(),
            needs: Vec::new(),
            strays: Vec::new(),
            vacant: Vec::new(),
            how_to_tick: None,
            tag: None,
            has_shared_marks: false,
        }
    }

    pub fn push(&mut self, node: Node) -> Place {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn tasks(&self) -> impl Iterator<Item = (Place, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.role == Role::Task)
    }

    /// Returns `place`, its parent, and so on up to the root.
    pub fn lineage(&self, place: Place) -> impl Iterator<Item = Place> {
        successors(Some(place), |&place| (place != ROOT).then(|| self.nodes[place].parent as Place))
    }

    /// Says of each node whether its own marks ticked it when the listing was made.
    pub fn ticks(&self) -> Vec<bool> {
        let mut ticks = vec![false; self.nodes.len()];
        for is_ticked in [true, false] {
            for mark in
                self.marks.iter().filter(|mark| mark.was_ticked == is_ticked && mark.added_step.is_none())
            {
                ticks[mark.node as Place] = is_ticked;
            }
        }
        ticks
    }

    /// Makes each node a part of the one that `wholes` gives for it, if that is another.
    pub fn merge(&mut self, wholes: &[Place]) {
        for (place, node) in self.nodes.iter_mut().enumerate().filter(|(place, _)| wholes[*place] != *place) {
            (node.role, node.id, node.parent) = (Role::Part, None, wholes[place] as u32);
        }
        for node in self.nodes.iter_mut().filter(|node| node.role != Role::Part) {
            node.parent = wholes[node.parent as Place] as u32;
        }
        for mark in &mut self.marks {
            let whole = wholes[mark.node as Place];
            mark.added_step = NonZeroU32::new(mark.node)
                .filter(|_| whole != mark.node as Place && self.nodes[whole].has_added_steps);
            mark.node = whole as u32;
        }
        self.needs.retain(|&(from, to)| from == to || wholes[from] != wholes[to]);
        for (from, to) in &mut self.needs {
            (*from, *to) = (wholes[*from], wholes[*to]);
        }
    }
}

fn digest((title, rest): (u64, u64)) -> u64 {
    hash(title, rest.to_le_bytes())
}

/// Adds `bytes` to a hash. Logs keep the result, so this must never change.
pub fn hash(so_far: u64, bytes: impl AsRef<[u8]>) -> u64 {
    xxh3_64_with_seed(bytes.as_ref(), so_far)
}
