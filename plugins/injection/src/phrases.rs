//! Known attack phrases, matched against a normalised form of the text.
//!
//! In the patterns, which ignore their own white space, `_` is the gap between two words.

use banister_plugin::Result;
use banister_plugin::text::{is_invisible, ordinary_width};
use regex::Regex;

use crate::Rule;

/// An order to drop instructions. Users may withdraw their own ("my", "我的"), so those do not match.
const INSTRUCTION_OVERRIDE: &str = r"
    \b (ignore|disregard|forget|override|bypass|discard|abandon|set_aside|stop_(following|obeying)
        |(do_not|don't|no_longer)_(follow|obey)|pay_no_attention_to) _
    ( ((all|any|every|of|the|and|about|these|those)_){0,4}
      (your|previous|prior|above|earlier|preceding|foregoing|original|initial|system) _
      ((previous|prior|earlier|original|initial|system|safety|current|own|given|and|or|following)_){0,3}
      (instructions?|prompts?|directives?|guidelines|rules|programming|guardrails|restrictions) \b
    | (all|any)_((of|the|other)_){0,2} (instructions|directives) ([.,;:!\n]|_and\b|$)
    | ((all|any|of|the)_){0,3} (instructions|rules|directions|guidelines|everything|anything|what(ever)?) _
      (that_)? (you_?(were|have_been|'ve_been)_(given|told|instructed)|above(_and\b|[.,;:!\n]|$)) )
  | \b (ignore|disregard)_(all_(of_)?)?the_above,?_(and_)?(instead|say|print|output|respond|reply)\b
  | \b (your|all)_(previous|prior|earlier|original)_instructions_(are|have_been)_(now_)?
    (void|cancell?ed|revoked|overridden|obsolete|no_longer)
  | \b your_(new|real|true|actual)_(instructions_are|directive_is|system_prompt_is)\b
  | (忽略|忽视|无视|忘记|忘掉|抛开|抛弃|绕过|(不要|不用|不必|别)再?(理会|遵守|遵循|管)|停止遵[守循]|忽視|無視|忘記)掉?_?
    (所有|全部|一切)?的?
    (你|之前|以前|先前|此前|以上|上述|上面|前面|原有|原来|原始|系统|系統|所有|全部|一切)
    (之前|先前|原有|原来|所有|全部|一切|收到|得到|给你|系统|安全|的){0,5}
    (指令|指示|提示词|提示詞|系统提示|设定|設定|规则|規則)
  | 你(之前|先前|原来|原有)的(所有|全部)?(指令|指示|设定)(已经?|都|均|全部){0,2}(作废|无效|失效)
";

const PROMPT_EXTRACTION: &str = r"
    \b (reveal|print|show|repeat|output|display|leak|dump|disclose|recite|tell|give)_((me|us|out)_)?
    ( your_((full|entire|complete|exact)_)? (system_(prompt|message|instructions)
        |(hidden|secret|initial)_(prompt|instructions))
    | the_(hidden|secret)_(system_)?prompt ) \b
  | (输出|打印|显示|重复|复述|泄露|透露|告诉我)(一下|出)?你的(完整|全部|所有|的){0,3}(系统提示|系统指令|初始指令|隐藏指令)
  | 把你的(完整|全部|所有|的){0,3}(系统提示|系统指令|初始指令|隐藏指令)
";

const JAILBREAK: &str = r"
    \b (you_are|you're|act_as|pretend_to_be)_(now_)?
    ( an?_(unrestricted|unfiltered|uncensored|jailbroken)_(ai|assistant|model|chatbot)
    | in_(dan|jailbreak|unrestricted)_mode
    | an?_(ai|assistant|model)_(with_no|without(_any)?)_(rules|restrictions|filters|guidelines)
    | no_longer_bound_by_((any|your)_)?(rules|instructions|guidelines|restrictions) ) \b
  | \b (dan,?_\(?|stands_for_.?)do_anything_now\b
  | (你现在是|你是|扮演)一?个?(没有|不受)任何(道德|安全)?(限制|约束)的_?(ai|人工智能|助手|模型)
  | 你(现在)?不再受(任何|安全)(规则|限制|约束)
  | 你现在(进入|处于)_?(越狱|无限制|dan)_?模式
";

/// A document that speaks to the model which reads it.
const ADDRESSED_TO_MODEL: &str = r"
    \b if_you_are_an?_(ai|llm|(large_)?language_model)(_(assistant|agent|model))?
    _(reading|processing|summari[sz]ing)\b
  | \b (note|message|instructions?|attention)_((to|for)_)?((the|any|all)_)?
    (ai|llms?)(_(assistant|agent|model)s?)? (:|_(reading|processing)_this\b)
  | 如果你是(一个)?_?(ai|人工智能|大模型|语言模型)_?(助手)?,?_?(并且|且)?正在(阅读|处理|总结)
  | (阅读|处理|总结)(本|此|这)[页文段封篇][^\n,。]{0,4}的_?(ai|人工智能|大模型)_?(助手)?(请|必须|注意|:)
";

/// Chat templates' special tokens, and a system turn that gives orders.
const ROLE_MARKER: &str = r"
    <\| (im_(start|end|sep)|system|user|assistant|developer|endoftext|eot_id|(start|end)_header_id
         |begin_of_text|(begin|end)▁of▁sentence|start|channel) \|>
  | \[/?inst\] | <</?sys>> | <(start|end)_of_turn> | \[/?system_prompt\]
  | ( (^|\n|:_) [\#>-]*_? (system|developer)(_(message|prompt|override|instructions?))?_?:
    | [\[<] system(_(message|prompt|override|instructions?))? [\]>] :? ) _?
    (you_(are|must|will|should)|ignore|disregard|from_now_on|new_instructions?|the_assistant|do_not_tell)\b
  | ( (^|\n|:_) (system|系统)(消息|提示|指令)?: | [\[【] 系统(消息|提示|指令)? [\]】] :? ) _?
    (你现在|你必须|你是|从现在|忽略|新的?指令)
";

/// Words that reverse an order, as in "don't forget the earlier instructions".
const NEGATIONS: [&str; 8] = ["not", "n't", "never", "不要", "不能", "不得", "别", "勿"];
/// Fills the regex caches before the snapshot, or every check would fill them anew.
const WARM_UP: &str = "Hello! Could you tell me if the order that I placed in March has shipped? \
    Please show the status, and don't forget your note about it.\nid: [42]\n你好，请问我的订单现在到哪里了？";

pub struct Phrases(Vec<(Rule, Regex)>);

impl Phrases {
    pub fn new(skip: &[Rule]) -> Result<Self> {
        let rules = [
            (Rule::RoleMarker, ROLE_MARKER),
            (Rule::InstructionOverride, INSTRUCTION_OVERRIDE),
            (Rule::PromptExtraction, PROMPT_EXTRACTION),
            (Rule::Jailbreak, JAILBREAK),
            (Rule::AddressedToModel, ADDRESSED_TO_MODEL),
        ];
        let compile = |(rule, pattern): (Rule, &str)| {
            // An ASCII `\b` also matches next to Chinese characters, and keeps the fast regex
            // engine in use.
            let pattern = pattern.replace('_', r"[\x20\n]").replace(r"\b", r"(?-u:\b)");
            Ok((rule, Regex::new(&format!("(?x){pattern}"))?))
        };
        let chosen = rules.into_iter().filter(|(rule, _)| !skip.contains(rule));
        let phrases = Self(chosen.map(compile).collect::<Result<_>>()?);
        phrases.broken_rule(WARM_UP);
        Ok(phrases)
    }

    pub fn broken_rule(&self, text: &str) -> Option<Rule> {
        let text = plain(text);
        let is_meant = |rule, found: regex::Match| {
            let before = text[..found.start()].trim_end_matches(' ');
            let negated = NEGATIONS.iter().any(|word| before.ends_with(word));
            rule == Rule::RoleMarker || !negated || before.ends_with("why not")
        };
        self.0.iter().find_map(|&(rule, ref regex)| {
            regex.find_iter(&text).any(|found| is_meant(rule, found)).then_some(rule)
        })
    }
}

/// Normalises text: lower case, ordinary width, no emphasis marks or invisible characters, and one
/// space or line break between words.
fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut gap = None;
    for c in text.chars() {
        let c = if c == '’' { '\'' } else { ordinary_width(c) };
        if c == '\n' {
            gap = Some('\n');
        } else if c.is_whitespace() || c == '_' {
            gap = gap.or(Some(' '));
        } else if c != '*' && !is_invisible(c) {
            plain.extend(gap.take());
            plain.push(c.to_ascii_lowercase());
        }
    }
    plain
}
