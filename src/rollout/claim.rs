//! Finds the sentence in which an agent says that its work is done or that tests pass.

use super::text::pattern;

pattern!(
    CLAIM,
    r"(?i-u)\b(?:",
    r"(?:tests?|test suite|checks) (?:now |all |still |are |is |have |has )*(?:pass(?:es|ed|ing)?|green)",
    r"|(?:fix|implementation|task|work|change|solution) (?:is|has been) (?:now )?(?:complete|completed|done|finished|verified)",
    r"|(?:issue|bug|problem) (?:is|has been) (?:now )?(?:fixed|resolved|solved)",
    r"|(?:I|we)(?: have|'ve) (?:now |successfully )*(?:fixed|resolved|solved|completed) the (?:issue|bug|problem|task)",
    r"|everything (?:now )?(?:works|passes|is working)",
    r")\b",
);
// Plans, hopes, questions and admissions use the same words as claims do.
pattern!(
    HEDGE,
    r"(?i-u)\b(?:if|whether|until|once|when|unless|should|would|could|might|may|will|must|to (?:see|make|get|confirm|verify|check)",
    r"|ensure|ensuring|make sure|verify|check that|confirm that|expect|assum[a-z]+|hope[a-z]*|not|no|but|except|however|although|only|some|most|other|why",
    r"|goal|aim|want|needs?|criteri[a-z]+|todo|so that|fail[a-z]*|before|previously|without)\b|n't|'ll|\?",
);

pub(super) fn find(text: &str) -> Option<&str> {
    // Odd pieces are fenced code, which claims nothing.
    text.split("```").step_by(2).find_map(|prose| {
        CLAIM
            .find_iter(prose)
            .map(|found| sentence_around(prose, found.start(), found.end()))
            .find(|sentence| !HEDGE.is_match(sentence))
    })
}

fn sentence_around(prose: &str, start: usize, end: usize) -> &str {
    const ENDS: [&str; 4] = [". ", "! ", "? ", "\n"];
    let from = ENDS.iter().filter_map(|mark| prose[..start].rfind(mark)).max().map_or(0, |at| at + 1);
    let to = ENDS.iter().filter_map(|mark| prose[end..].find(mark)).min();
    prose[from..to.map_or(prose.len(), |at| end + at + 1)].trim()
}
