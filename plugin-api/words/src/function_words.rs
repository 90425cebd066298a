//! The words that only hold a sentence together. They stay in an index, since "where clause" and
//! "The Who" need them, but count for little.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::{Language, Languages, fold};

/// No function word has more bytes.
const LONGEST: usize = 16;

/// What NLTK's lists lack: mostly the words that make a question, and two whole languages.
#[rustfmt::skip]
const MORE_LATIN: [(&str, &str); 11] = [
    ("en", "also cannot could many may might much must please shall upon us whether whose within without would"),
    ("de", "wann warum wem wen wer weshalb wessen wieso wieviel viel viele wodurch wofür woher wohin womit wonach \
        woran worauf woraus worin worum wogegen wovon wozu wurde wurden worden beim gibt"),
    ("es", "cuál cuáles cuánto cuánta cuántos cuántas dónde puede pueden"),
    ("fr", "combien comment pourquoi quand quel quelle quels quelles quoi cette peut faut"),
    ("pt", "onde quais quanto quanta quantos quantas porque pode"),
    ("it", "cosa quando quali qual può"),
    ("nl", "waar waarom wanneer welk welke hoeveel"),
    ("sv", "varför"),
    ("tr", "hangi kaç nedir"),
    ("pl", "a aby ale albo bez by być był była było były co czy dla dlaczego do gdy gdzie i ich ile jak jaka jaki jakie \
        jako jego jej jest jeśli już kiedy kto która które który lub ma może można na nad nie o od oraz po pod przed \
        przez przy się są ta tak także te tego tej ten też to tylko tym w we z za ze że"),
    ("cs", "a aby ale ani bez by byl byla bylo byly být co do i jak jaká jaké jaký jako je jeho její jejich jen jsou již \
        k kde kdo kdy když kolik která které který mezi má může na nad ne nebo není o od po pod pro proč před při s se \
        si ta tak také tato ten tento to u už v ve z za ze že"),
];
/// These are on NLTK's English list as the halves of contractions, but are words of their own.
const NOT_FUNCTION: [&str; 3] = ["won", "haven", "own"];

/// NLTK's lists for other scripts. Its Chinese one is left out, since it has such words as 安全.
const OTHER_LISTS: [&str; 6] = ["ar", "bn", "el", "he", "ru", "ta"];
const MORE_OTHERS: [&str; 8] = [
    // Russian and Ukrainian.
    "каким каких какие какого какое каком какому какую какими каков какова каково каковы кем кого кому ком чему чей чья \
    чьи откуда почему сколько который которая которое которые которого которой котором которых это является",
    "і й та що як який яка яке які коли де хто чому скільки це є був була було були з із від до чи або",
    // Greek.
    "είναι ποιος ποια ποιο πότε πού πώς πόσο γιατί τι της του των τον την το τα οι στο στη στην με για από να θα δεν",
    // Hindi.
    "और का कि की के को क्या क्यों कब कहाँ किस कितना कितने कैसे कौन था थी थे ने पर भी में यह वह से है हैं हो",
    // Chinese, simplified and traditional.
    "的 了 是 在 和 与 與 或 及 把 被 给 給 从 從 到 对 對 为 為 有 也 都 就 还 還 又 而 但 着 著 过 過 得 地 之 其 所 个 個 些 种 種 \
    中 里 裡 上 时 時 我 你 他 她 它 这 這 那 吗 嗎 呢 吧 啊 么 麼 啥 谁 誰 哪 几 幾 何 咋 要 会 會 能 该 該 让 讓 用 做 叫 \
    什么 什麼 甚麼 怎么 怎麼 怎样 怎樣 怎么样 怎麼樣 怎么办 怎麼辦 如何 为什么 為什麼 为何 為何 为啥 哪些 哪个 哪個 哪里 哪裡 哪儿 哪种 哪種 \
    哪一 多少 多久 何时 何時 是否 是不是 有没有 有沒有 能不能 请问 請問 可以 应该 應該 需要 一个 一個 一些 一下 一种 一種 这个 這個 那个 那個 \
    这些 這些 那些 我们 我們 他们 他們 它们 它們 以及 或者 还是 還是 因为 因為 所以 如果 但是 关于 關於 时候 時候 到底 究竟 就是 干什么 干嘛 干啥 意思 \
    自己 别人 別人 大家 东西 東西 事情 一般 通常 总是 總是 已经 已經 比较 比較 非常 很 太 更 最 才 再 先 想 不 没 沒 没有 沒有 好 指 知道 觉得 覺得 \
    介绍 介紹 解释 解釋 讲讲 说说",
    // Japanese.
    "の は を が に と で も へ や か な だ た て し から まで より です ます する いる ある これ それ この その なに なん なぜ どこ \
    どれ どの どう だれ いつ いくつ いくら とは という について ください ですか ますか",
    // Korean.
    "무슨 어떤 어느 누가 몇 그 이 저 및 또는 그리고 왜 왜요 수",
    // Thai.
    "ที่ และ ของ ใน เป็น คือ มี ได้ จะ ว่า กับ หรือ อะไร ทำไม อย่างไร เมื่อไร ที่ไหน ใคร ไหม เท่าไร",
];

/// Korean function words take many endings, and are known by their start.
const KOREAN_STARTS: [&str; 14] = [
    "무엇",
    "뭐",
    "어디",
    "어떻",
    "언제",
    "누구",
    "얼마",
    "있",
    "합니",
    "하나요",
    "됩니",
    "되나",
    "입니",
    "인가요",
];

/// The words with which people ask, as in "What does X mean?". An answer has no need of them.
const ASKING: &str = "tell explain describe define mean means meant called know happens happen work works exactly actually \
    heißt hieß heißen lautet bedeutet versteht erkläre erklär nennt genau eigentlich \
    significa llama explica chama spiega signifie appelle explique betekent heet oznacza znamená betyder demek \
    такое означает значит называется назывался называлась расскажи объясни";

static LATIN: LazyLock<HashMap<String, Languages>> = LazyLock::new(|| {
    let mut all = HashMap::<_, Languages>::with_capacity(4096);
    for language in Language::all() {
        let more = MORE_LATIN.iter().filter(|it| it.0 == language.code());
        let more = more.flat_map(|it| it.1.split_whitespace());
        for word in listed(language.code()).chain(more) {
            if !NOT_FUNCTION.contains(&word) {
                all.entry(fold(word)).or_default().insert(language);
            }
        }
    }
    all
});

static OTHERS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let more = MORE_OTHERS.iter().flat_map(|it| it.split_whitespace());
    let words = OTHER_LISTS.into_iter().flat_map(listed).chain(more);
    words.map(fold).collect()
});

static ASKING_WORDS: LazyLock<HashSet<String>> =
    LazyLock::new(|| ASKING.split_whitespace().map(fold).collect());

pub(crate) fn is_asking_word(word: &str) -> bool {
    ASKING_WORDS.contains(&fold(word))
}

fn listed(code: &str) -> impl Iterator<Item = &'static str> + use<> {
    stop_words::lookup(code).into_iter().flatten().copied()
}

/// The word as it is listed, and the languages in which it is a function word.
pub(crate) fn in_latin(word: &str) -> Option<(&'static str, Languages)> {
    let found = match word {
        _ if word.len() > LONGEST => None,
        _ if word.bytes().all(|it| it.is_ascii_lowercase()) => LATIN.get_key_value(word),
        _ => LATIN.get_key_value(&fold(word)),
    };
    found.map(|(listed, languages)| (listed.as_str(), *languages))
}

/// `language` is that of the words in Latin letters.
pub(crate) fn is_function_word(word: &str, language: Language) -> bool {
    if word.starts_with(|c| c >= '\u{370}') {
        let folded = fold(word);
        OTHERS.contains(&folded) || KOREAN_STARTS.iter().any(|it| folded.starts_with(it))
    } else {
        in_latin(word).is_some_and(|(_, languages)| languages.contains(language))
    }
}
