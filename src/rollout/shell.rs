//! Flattens a shell line into its simple commands.
//!
//! This reads; it does not validate. Agents write broken shell too, and every input must give
//! something to classify, so there are no errors, no tree and no recursion.

/// How a command is joined to the one before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Joint {
    #[default]
    Then,
    And,
    Or,
    Pipe,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    pub joint: Joint,
    /// Unquoted. Substitutions are left as written.
    pub words: Vec<String>,
    /// Files that standard output is sent to, each with whether it is appended to.
    pub writes: Vec<(String, bool)>,
    /// The file after `<`.
    pub reads: Option<String>,
    /// The text of a here-document or here-string.
    pub input: Option<String>,
    /// One of its words runs a command of its own, as `$(…)` does.
    pub has_substitution: bool,
}

pub fn split(line: &str) -> Vec<Command> {
    let mut reader = Reader { rest: line, done: Vec::new(), current: Command::default(), heredocs: Vec::new() };
    while reader.step() {}
    reader.end_command(Joint::Then);
    reader.done
}

struct Reader<'a> {
    rest: &'a str,
    done: Vec<Command>,
    current: Command,
    /// Delimiters whose bodies start on the next line, each with its command's index.
    heredocs: Vec<(usize, String)>,
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
            if !self.eat("\\\n") {
                return;
            }
        }
    }

    /// Reads one token, and returns false at the end of the line.
    fn step(&mut self) -> bool {
        self.skip_blanks();
        if self.rest.is_empty() {
            return false;
        }
        if self.eat("#") {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        } else if self.eat("\n") {
            self.end_command(Joint::Then);
            self.read_heredocs();
        } else if self.redirection() {
            // Recorded on the current command.
        } else if self.eat("&&") {
            self.end_command(Joint::And);
        } else if self.eat("||") {
            self.end_command(Joint::Or);
        } else if self.eat("|&") || self.eat("|") {
            self.end_command(Joint::Pipe);
        } else if self.eat(";") || self.eat("&") || self.eat("(") || self.eat(")") {
            self.end_command(Joint::Then);
        } else {
            let word = self.word();
            self.current.words.push(word);
        }
        true
    }

    fn end_command(&mut self, next: Joint) {
        let joint = self.current.joint;
        let command = std::mem::take(&mut self.current);
        if command == (Command { joint, ..Command::default() }) {
            // A line break or bracket after `&&` does not undo it.
            self.current.joint = if next == Joint::Then { joint } else { next };
        } else {
            self.done.push(command);
            self.current.joint = next;
        }
    }

    fn redirection(&mut self) -> bool {
        let operator = match self.rest.strip_prefix('&') {
            Some(after) if after.starts_with('>') => after,
            _ => self.rest.trim_start_matches(|c: char| c.is_ascii_digit()),
        };
        if !operator.starts_with(['<', '>']) || operator[1..].starts_with('(') {
            return false;
        }
        let is_stderr = self.rest.starts_with('2');
        self.rest = operator;
        if self.eat("<<<") {
            self.current.input = Some(self.operand());
        } else if self.eat("<<-") || self.eat("<<") {
            let delimiter = self.operand();
            self.heredocs.push((self.done.len(), delimiter));
            self.current.input = Some(String::new());
        } else if self.eat(">&") || self.eat("<&") {
            self.operand();
        } else if self.eat("<") {
            self.current.reads = Some(self.operand());
        } else {
            let appends = self.eat(">>");
            let _ = appends || self.eat(">|") || self.eat(">");
            let path = self.operand();
            if !is_stderr && !path.is_empty() && !path.starts_with("/dev/") {
                self.current.writes.push((path, appends));
            }
        }
        true
    }

    fn operand(&mut self) -> String {
        self.skip_blanks();
        self.word()
    }

    fn read_heredocs(&mut self) {
        for (index, delimiter) in std::mem::take(&mut self.heredocs) {
            let mut length = 0;
            let mut closing = 0;
            for line in self.rest.split_inclusive('\n') {
                if line.trim() == delimiter {
                    closing = line.len();
                    break;
                }
                length += line.len();
            }
            if let Some(command) = self.done.get_mut(index) {
                command.input = Some(self.rest[..length].to_owned());
            }
            self.rest = &self.rest[length + closing..];
        }
    }

    fn word(&mut self) -> String {
        let mut word = String::new();
        loop {
            if ["$(", "<(", ">("].iter().any(|opening| self.rest.starts_with(opening)) {
                self.substitution(&mut word);
                continue;
            }
            if self.rest.starts_with([' ', '\t', '\r', '\n', ';', '&', '|', '(', ')', '<', '>']) {
                return word;
            }
            match self.next_char() {
                None => return word,
                Some('$') if self.eat("'") => self.quoted('\'', true, &mut word),
                Some('\'') => self.quoted('\'', false, &mut word),
                Some(quote @ ('"' | '`')) => {
                    let start = word.len();
                    self.quoted(quote, true, &mut word);
                    self.current.has_substitution |= quote == '`' || word[start..].contains("$(");
                }
                Some('\\') => word.extend(self.next_char().filter(|&c| c != '\n')),
                Some(c) => word.push(c),
            }
        }
    }

    fn quoted(&mut self, quote: char, has_escapes: bool, word: &mut String) {
        while let Some(c) = self.next_char().filter(|&c| c != quote) {
            if c == '\\' && has_escapes && self.rest.starts_with([quote, '\\', '$']) {
                word.extend(self.next_char());
            } else {
                word.push(c);
            }
        }
    }

    fn substitution(&mut self, word: &mut String) {
        self.current.has_substitution = true;
        let mut depth = 0;
        while let Some(c) = self.next_char() {
            word.push(c);
            match c {
                '(' => depth += 1,
                ')' if depth == 1 => return,
                ')' => depth -= 1,
                _ => {}
            }
        }
    }
}
