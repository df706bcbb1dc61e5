//! One attempt's task: prepares the tree, runs the worker, and cuts its work into one change a claim.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use unstall_agents::Statement;
use unstall_events::{self as events, Commits, Note, Outcome, Price, Purpose, Record, Switch};
use unstall_projector::OpenWork;
use unstall_resizer::Work;
use unstall_tree::{Change, Mark, PutBack, Snapshot};

use crate::claims::Claims;
use crate::context::Context;
use crate::error::Result;
use crate::failure::Command;
use crate::link::Link;
use crate::output::Output;
use crate::prompt::{Briefing, batch_json};
use crate::site::{Site, change, change_of};
use crate::sites::{Sites, write_file};
use crate::worker::{Conversation, WorkerReport, clipped};

/// Ticks that follow each other within this, with no edit between, have appeared together.
const TOGETHER: Duration = Duration::from_millis(80);

/// All that an attempt is given.
pub struct Attempt {
    pub job: usize,
    pub link: Link,
    pub work: Work,
    pub briefing: Briefing,
    /// What earlier attempts of this job left unjudged.
    pub open: OpenWork,
    /// Tonight's changes, which the worker must not undo.
    pub landed: Vec<Change>,
    pub prices: Vec<Price>,
    pub output: PathBuf,
}

/// What came of an attempt's worker.
pub struct Attempted {
    pub work: Work,
    pub report: WorkerReport,
    /// The lander takes this, to add the output of the checks.
    pub output: Option<Output>,
    /// The branch, index and stash before it.
    pub mark: Option<Mark>,
    /// The worker edited a file. Outside git that is unknown.
    pub has_edited: Option<bool>,
    pub has_claimed: bool,
    /// It went on with the work of an attempt that was not judged.
    pub goes_on: bool,
}

/// The snapshots of one attempt.
struct Snapshots<'a> {
    site: &'a Site,
    sites: &'a Sites,
    link: &'a Link,
    landed: &'a [Change],
    mark: Mark,
    /// The tree without any change that is still to be judged.
    base: Snapshot,
    /// The tree before the attempt, and before its parked change came back.
    before: Snapshot,
    /// The tree that the worker found.
    found: Snapshot,
    /// The end of the last change.
    last: Snapshot,
    /// The tree as it really is, where `last` has work put back into it.
    unmended: Option<Snapshot>,
    /// The last change, while further ticks may still join it.
    latest: Option<(events::Change, Instant)>,
    kept_files: Vec<(PathBuf, Vec<u8>)>,
}

impl Attempt {
    pub fn make(self, context: &Context<'_>) -> Result<Attempted> {
        let (options, link, batch) = (context.options, &self.link, &self.work.decision.selected);
        let mut output = context.output(self.output.clone());
        let site = context.site(self.job, link, &mut output)?;
        let mut snapshots = site.map(|site| self.prepare(context, site)).transpose()?;
        let directory = site.map_or(&options.directory, |site| &site.directory);
        let mut claims =
            Claims::begin(context, link, batch, self.open.claims().cloned().collect(), site, self.job)?;
        let open_claims = claims.claimed.len();

        let is_rework = self.work.purpose == Purpose::Rework;
        let is_restored =
            snapshots.as_ref().is_some_and(|it| it.found != *if is_rework { &it.base } else { &it.before });
        let (prompt, json) = {
            let backlog = context.backlog();
            let prompt = self.briefing.prompt(
                options,
                &backlog,
                &self.work,
                claims.file(directory).as_deref(),
                is_restored,
            );
            (prompt, batch_json(&backlog.queue, Some(&self.work.decision), batch))
        };
        let conversation = Conversation {
            worker: &options.workers[usize::from(self.work.fallback)],
            prompt: &prompt,
            directory,
            batch_file: &context.folder.write(&batch_file(self.job), &json)?,
            resume: self.work.resume.as_ref(),
            allowance: self.work.allowance,
            prices: &self.prices,
        };
        let cut = |snapshots: &mut Option<Snapshots<'_>>,
                   claims: &mut Claims<'_>,
                   records: Vec<Record>,
                   is_last| {
            let change = events::Change {
                records,
                withdrawn: std::mem::take(&mut claims.withdrawn),
                ..Default::default()
            };
            match snapshots {
                Some(snapshots) => snapshots.cut(change, is_last),
                None => {
                    link.note((change != Default::default()).then(|| link.event(change)));
                    Ok(())
                }
            }
        };
        let mut trouble = None;
        output.heading(Command::Worker.name());
        let mut report = conversation.hold(context, link, &mut output, &mut |stated| {
            let followed = claims.poll(stated).and_then(|new| {
                if new.is_empty() {
                    snapshots.iter_mut().for_each(|snapshots| snapshots.log_latest(TOGETHER));
                    return Ok(false);
                }
                cut(&mut snapshots, &mut claims, new, false).map(|()| true)
            });
            followed.map_err(|error| trouble = Some(error)).ok()
        })?;
        trouble.map_or(Ok(()), Err)?;

        let mut last = claims.finish(&report.statements, site)?;
        last.extend(claims.add(self.unspoken_claims(context, &report)?));
        cut(&mut snapshots, &mut claims, last, true)?;
        let notes = report.statements.iter().filter_map(|statement| match statement {
            Statement::Note(text) => Some(link.event(Note { text: clipped(text) })),
            _ => None,
        });
        link.note(claims.description().into_iter().chain(notes));
        let has_claimed = claims.claimed.len() > open_claims;
        let has_edited = snapshots.as_ref().map(|it| it.last != it.found);
        let mark = snapshots.map(|snapshots| snapshots.finish(context)).transpose()?;
        if let Some((site, mark)) = site.filter(|site| site.is_checkout).zip(mark.as_ref()) {
            let commits = site.lock().tree.commits_since(mark)?;
            report.commits = commits.map(|(before, after)| Commits { before, after });
        }
        let goes_on = !is_rework && !self.open.changes.is_empty();
        Ok(Attempted {
            work: self.work,
            report,
            output: Some(output),
            mark,
            has_edited,
            has_claimed,
            goes_on,
        })
    }

    /// Returns the records that count as claimed without a tick.
    fn unspoken_claims(&self, context: &Context<'_>, report: &WorkerReport) -> Result<Vec<Record>> {
        let (options, batch) = (context.options, &self.work.decision.selected);
        let is_blocked = report.statements.iter().any(|statement| matches!(statement, Statement::Blocked(_)));
        // A worker that failed may have got through some of its batch, and the check can tell.
        let has_run = !matches!(report.outcome, Outcome::ProviderError | Outcome::EnvironmentError)
            && !report.lost_conversation;
        if options.trust_exit && report.outcome == Outcome::Done && !is_blocked && report.denial.is_none()
            || !context.has_ticks && options.check.is_some() && has_run
        {
            return Ok(batch.clone());
        }
        context.ask(|projection| {
            let mut logged = Vec::new();
            for record in batch.iter().filter(|_| context.has_ticks) {
                logged.extend(
                    projection
                        .record_named(record)?
                        .filter(|it| it.is_finished && !it.task().owes_tick && !it.was_ticked)
                        .map(|_| record.clone()),
                );
            }
            Ok(logged)
        })
    }

    /// Brings the tree to all that has landed, with this job's open work and the record's parked change.
    fn prepare<'a>(&'a self, context: &'a Context<'_>, site: &'a Site) -> Result<Snapshots<'a>> {
        let (sites, link, repo) = (context.sites.as_ref().expect("there is a site"), &self.link, &site.repo);
        if site.is_checkout {
            site.leave_out_busy_files()?;
        }
        let now = sites.checkout.snapshot()?;
        sites.checkout.keep_snapshot(&now)?;
        let (mut base, mut before) = (now.clone(), now.clone());
        if let Some(logged) = self.open.checkout.as_ref().filter(|_| site.is_checkout) {
            base = site.base(logged, &now)?;
        } else {
            for diff in self.open.changes.iter().filter_map(|open| open.diff.as_ref()) {
                before = repo.apply(&change_of(diff)?, &before)?.unwrap_or(before);
            }
        }
        // A parked change that no longer applies, or that a person has pruned, is done again.
        let restored =
            self.work.restore.as_ref().and_then(|diff| repo.apply(&change_of(diff).ok()?, &before).ok()?);
        let found = restored.unwrap_or_else(|| before.clone());
        if site.is_checkout && found == now {
            link.note([link.event(Switch {
                base: base.to_string(),
                from: now.to_string(),
                to: now.to_string(),
            })]);
        } else {
            site.switch(link, &base, &change(&now, &found))?;
        }
        let kept_files = Sites::kept_files(&sites.checkout, context.options)?;
        if !site.is_checkout {
            site.lock().tree.follow(repo)?;
            kept_files.iter().try_for_each(|(file, bytes)| write_file(&site.root.join(file), bytes))?;
        }
        let (mark, last) = (site.lock().tree.mark()?, before.clone());
        Ok(Snapshots {
            site,
            sites,
            link,
            landed: &self.landed,
            mark,
            base,
            before,
            found,
            last,
            unmended: None,
            latest: None,
            kept_files,
        })
    }
}

/// Returns the name of the file that `UNSTALL_BATCH` names for `job`.
pub fn batch_file(job: usize) -> String {
    if job == 0 { "batch.json".into() } else { format!("batch-{}.json", job + 1) }
}

fn listed(paths: &[PathBuf]) -> Option<String> {
    (!paths.is_empty())
        .then(|| paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", "))
}

impl Snapshots<'_> {
    /// Logs the latest change, if it has waited this long.
    fn log_latest(&mut self, waited: Duration) {
        let due = self.latest.take_if(|(_, at)| at.elapsed() >= waited);
        self.link.note(due.map(|(change, _)| self.link.event(change)));
    }

    /// Snapshots the tree, and logs all since the last snapshot as the change of `claim`.
    fn cut(&mut self, mut claim: events::Change, is_last: bool) -> Result<()> {
        let real = self.site.snapshot()?;
        // What has been put back so far stays back.
        let mending = self.unmended.take().map(|unmended| change(&unmended, &self.last));
        let mended = mending.map(|mending| self.site.repo.apply(&mending, &real)).transpose()?;
        let mut now = mended.flatten().unwrap_or_else(|| real.clone());
        match self.put_back(&now)? {
            PutBack::Intact => {}
            PutBack::Mended(mended) => {
                let by_hand =
                    self.site.lock().tree.edited_by_hand(&self.mark, &change(&now, &mended), self.landed)?;
                (claim.put_back, now) = (listed(&by_hand), mended);
            }
            PutBack::Tangled(paths) => claim.undoes = listed(&paths),
        }
        self.unmended = (now != real).then_some(real);
        let made = change(&self.last, &now);
        if !made.is_empty() {
            self.site.keep("snapshots", &made, "A worker's change")?;
        }
        match &mut self.latest {
            Some((latest, at))
                if made.is_empty() && claim.withdrawn.is_empty() && claim.put_back.is_none() =>
            {
                latest.records.extend(claim.records);
                *at = Instant::now();
            }
            _ if made.is_empty() && claim == Default::default() => {}
            _ => {
                self.log_latest(Duration::ZERO);
                (claim.before, claim.after) = (Some(made.before.to_string()), Some(made.after.to_string()));
                self.latest = Some((claim, Instant::now()));
            }
        }
        if is_last || self.unmended.is_some() {
            self.log_latest(Duration::ZERO);
        }
        if let Some(unmended) = self.unmended.as_ref().filter(|_| self.site.is_checkout) {
            let (base, from, to) = (self.base.to_string(), unmended.to_string(), now.to_string());
            self.link.note([self.link.event(Switch { base, from, to })]);
        }
        self.last = now;
        Ok(())
    }

    /// Finds the work that is undone in `now`. A command that undid others' work took this attempt's claims too.
    fn put_back(&self, now: &Snapshot) -> Result<PutBack> {
        let tree = &mut self.site.lock().tree;
        let mut since = |start| tree.put_back(&self.mark, start, &self.sites.users, self.landed, now);
        Ok(match since([&self.before, &self.found])? {
            PutBack::Mended(others) if self.last != self.before => match since([&self.last; 2])? {
                PutBack::Mended(all) => PutBack::Mended(all),
                _ => PutBack::Mended(others),
            },
            found => found,
        })
    }

    /// Puts back what the worker undid, and takes its `--keep` files to the checkout.
    fn finish(self, context: &Context<'_>) -> Result<Mark> {
        let (site, checkout) = (self.site, &self.sites.checkout);
        if let Some(unmended) = &self.unmended {
            context.warn("the worker undid work that was not its own, and that has been put back");
            site.switch(self.link, &self.base, &change(unmended, &self.last))?;
        }
        // A worktree shares the user's stash.
        site.lock().tree.go_back(&self.mark, true)?;
        if site.is_checkout {
            let gone = self.kept_files.iter().filter(|(file, _)| !site.root.join(file).exists());
            gone.into_iter().try_for_each(|(file, bytes)| write_file(&site.root.join(file), bytes))?;
            return Ok(self.mark);
        }
        let written = Sites::kept_files(site, context.options)?;
        // The lock keeps two jobs from merging into one file at once.
        let _checkout = checkout.lock();
        for (file, theirs) in written {
            let given =
                self.kept_files.iter().find(|(kept, _)| *kept == file).map_or(&[][..], |(_, bytes)| bytes);
            if theirs != given {
                let path = checkout.root.join(file);
                write_file(
                    &path,
                    &site.repo.union(given, &std::fs::read(&path).unwrap_or_default(), &theirs)?,
                )?;
            }
        }
        Ok(self.mark)
    }
}
