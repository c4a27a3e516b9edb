//! Reading and splicing Chat Completions, without a network.

use aside::rollout::{Call, Insertion, Reply, Usage};
use aside::wire::{BaseUrl, RequestReader, chat, json};

#[test]
fn a_stream_reads_the_same_split_at_any_byte() {
    let stream = concat!(
        ": a comment\r\n\r\n",
        "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"reasoning_content\":\"hm\",\"content\":null}}]}\r\n\r\n",
        "data:{\"choices\":[{\"delta\":{\"content\":\"né 😀\",\"tool_calls\":null}}]}\n\n",
        "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"index\":0,\"id\":\"a\",\"function\":{\"name\":\"bash\",\"arguments\":\"{\"}}]}}]}\n\n",
        "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"index\":1,\"id\":\"b\",\"function\":{\"name\":\"read\"}}]}}]}\n\n",
        "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"index\":0,\"id\":null,\"function\":{\"arguments\":\"}\"}}]},\"finish_reason\":\"tool_calls\"}]}\n\n",
        "data: {\"choices\":[],\n",
        "data: \"usage\":{\"prompt_tokens\":5,\"completion_tokens\":2,\"prompt_tokens_details\":{\"cached_tokens\":4}}}\n\n",
        "data: [DONE]\n\n",
    );
    let call =
        |id: &str, tool: &str, arguments: &str| Call { id: id.into(), tool: tool.into(), arguments: arguments.into() };
    let calls = vec![call("a", "bash", "{}"), call("b", "read", "")];
    let expected = Reply {
        text: "né 😀".into(),
        reasoning: "hm".into(),
        calls,
        usage: Some(Usage { input: 5, cached: 4, output: 2 }),
    };
    for at in 0..stream.len() {
        let mut reader = chat::StreamReader::default();
        reader.push(&stream.as_bytes()[..at]);
        assert!(!reader.is_done());
        reader.push(&stream.as_bytes()[at..]);
        assert_eq!(reader.finish().unwrap(), expected);
    }
}

#[test]
fn a_stream_that_errs_or_stops_short_gives_no_reply() {
    for stream in [
        "data: {\"error\":{\"message\":\"x\"}}\n\ndata: [DONE]\n\n",
        "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n",
    ] {
        let mut reader = chat::StreamReader::default();
        reader.push(stream.as_bytes());
        assert!(reader.finish().is_err(), "{stream}");
    }
}

#[test]
fn notes_are_spliced_between_the_original_bytes() {
    let body = r#"{"messages": [ {"role":"system","content":"s"} , {"role" : "user","content":"]"} ,{"role":"assistant"} ], "z": 1.0}"#;
    let request = RequestReader::default().read(body.into()).unwrap();
    let insertion = |after, text: &str| Insertion { after, text: text.to_owned() };
    let spliced = request.with(&[insertion(2, "last"), insertion(1, "a \"b\""), insertion(1, "c")]);
    let expected = concat!(
        r#"{"messages": [ {"role":"system","content":"s"} , {"role" : "user","content":"]"},{"role":"user","content":"a \"b\""},"#,
        r#"{"role":"user","content":"c"} ,{"role":"assistant"},{"role":"user","content":"last"} ], "z": 1.0}"#
    );
    assert_eq!(spliced, expected);
}

#[test]
fn half_an_emoji_changes_nothing_else() {
    let text: String = json::parse(r#""\ud83d \\ud83d \ud83d\ude00 \uDE00""#).unwrap();
    assert_eq!(text, "\u{fffd} \\ud83d 😀 \u{fffd}");
}

#[test]
fn a_base_url_works_with_or_without_its_version() {
    let cases = [
        ("http://h", "http://h/v1/chat/completions"),
        ("http://h/v1/", "http://h/v1/chat/completions"),
        ("http://h/v1/chat/completions", "http://h/v1/chat/completions"),
        ("http://h/api", "http://h/api/v1/chat/completions"),
        ("http://h/v1beta/openai?key=k", "http://h/v1beta/openai/chat/completions?key=k"),
    ];
    for (base, joined) in cases {
        assert_eq!(base.parse::<BaseUrl>().unwrap().join("/v1/chat/completions", None).as_str(), joined);
    }
}
