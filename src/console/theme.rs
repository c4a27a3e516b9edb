//! Styles by meaning. Views hold no colours of their own, and colour is never the only signal.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use toml::Table;

use crate::rollout::Kind;

const DEFAULT: &str = include_str!("../../themes/default.toml");

#[derive(Debug, thiserror::Error)]
#[error("the theme {}: {problem}; themes/default.toml shows the format", path.display())]
pub struct ThemeError {
    path: PathBuf,
    problem: String,
}

macro_rules! styles {
    ($($name:ident),*) => {
        #[derive(Debug, Clone)]
        pub struct Theme {
            $(pub $name: Style,)*
            /// Each with its scope selector.
            pub syntax: Vec<(String, Style)>,
        }

        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Styles {
            $($name: Words,)*
        }

        impl From<File> for Theme {
            fn from(file: File) -> Self {
                let syntax = file.syntax.into_iter().map(|(scope, words)| (scope, words.0)).collect();
                Self { $($name: file.styles.$name.0,)* syntax }
            }
        }
    };
}

styles!(
    border, focus, title, label, muted, selected, linked, key, good, bad, failure, waiting, note, locked, edit, test,
    run, submit
);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    styles: Styles,
    syntax: BTreeMap<String, Words>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Words(Style);

impl TryFrom<String> for Words {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let colour =
            |word: &str| word.parse::<Color>().map_err(|_| format!("`{word}` is neither a colour nor a style"));
        let mut style = Style::new();
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            style = match Modifier::from_name(&word.to_uppercase()) {
                Some(modifier) => style.add_modifier(modifier),
                None if word == "on" => style.bg(colour(words.next().unwrap_or_default())?),
                None => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

impl Default for Theme {
    fn default() -> Self {
        Self::over_default("").expect("the built-in theme is valid")
    }
}

impl Theme {
    pub fn load(path: &Path) -> Result<Self, ThemeError> {
        let text = std::fs::read_to_string(path).map_err(|cause| cause.to_string());
        let theme = text.and_then(|text| Self::over_default(&text).map_err(|cause| cause.message().to_owned()));
        theme.map_err(|problem| ThemeError { path: path.to_owned(), problem })
    }

    fn over_default(own: &str) -> Result<Self, toml::de::Error> {
        let mut tables: BTreeMap<String, Table> = toml::from_str(DEFAULT)?;
        for (name, entries) in toml::from_str::<BTreeMap<String, Table>>(own)? {
            tables.entry(name).or_default().extend(entries);
        }
        let merged: Table = tables.into_iter().map(|(name, table)| (name, table.into())).collect();
        File::deserialize(merged).map(Self::from)
    }

    pub fn kind(&self, kind: Kind) -> Style {
        match kind {
            Kind::Edit => self.edit,
            Kind::Test => self.test,
            Kind::Run => self.run,
            Kind::Submit => self.submit,
            _ => self.muted,
        }
    }
}
