//! Keeps secrets out of the free text of events.

use std::borrow::Cow;

use unstall_mask::Secrets;

use crate::{Details, Event, Json, Kind, NightEvent};

impl Event {
    /// Masks the secrets in all that a worker, a tool or a person wrote. Names and `meta` stay as they are.
    ///
    /// Every event passes through this on its way into the log.
    pub fn mask(&mut self, secrets: &Secrets) {
        let text = |text: Option<&mut String>| {
            if let Some(text) = text
                && let Cow::Owned(masked) = secrets.mask(text)
            {
                *text = masked;
            }
        };
        let json = |json: &mut Option<Json>| {
            if let Some(Cow::Owned(masked)) = json.as_ref().map(|json| secrets.mask_json(json.as_str())) {
                *json = Some(Json::from_text(&masked).expect("masking keeps JSON valid"));
            }
        };
        if let Some(Details::Stop(details)) = self.details.as_deref_mut() {
            text(details.message.as_mut());
        }
        match &mut self.kind {
            Kind::ProviderWait { reason: Some(words), .. } | Kind::Progress { evidence: Some(words), .. } => {
                if let Cow::Owned(masked) = secrets.mask(words) {
                    *words = masked.into();
                }
            }
            Kind::Stop { diagnosis, .. } => json(diagnosis),
            Kind::Night(event) => match &mut **event {
                NightEvent::Check(check) => json(&mut check.diagnosis),
                NightEvent::Park(park) => json(&mut park.diagnosis),
                NightEvent::Land(land) => text(land.reason.as_mut()),
                NightEvent::SetAside(aside) => text(aside.reason.as_mut()),
                NightEvent::Note(note) => text(Some(&mut note.text)),
                NightEvent::Hint(hint) => text(Some(&mut hint.text)),
                NightEvent::Halt(halt) => text(halt.error.as_mut()),
                NightEvent::Describe(all) => all.tasks.iter_mut().for_each(|task| text(task.title.as_mut())),
                _ => {}
            },
            _ => {}
        }
    }
}
