"""What the chat itself says, in English and Japanese."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ocimon.core.i18n import Language
from ocimon.tools.kit.result import Result


@dataclass(frozen=True)
class Phrase:
    english: str
    japanese: str

    def __call__(self, language: Language, **parts: object) -> str:
        return (self.japanese if language == "ja" else self.english).format(**parts)


DECLINED = {
    "not_compute": Phrase(
        "ocimon covers compute instances only, not managed databases, pods or other services.",
        "ocimon が扱うのはコンピュート・インスタンスだけです。"
        "マネージド・データベースや Pod などは対象外です。",
    ),
    "not_measured": Phrase(
        "OCI does not measure that for compute instances. It has CPU, memory, load average, and disk and "
        "network rates, but not disk space, processes, logs or latency.",
        "その値は OCI では計測されていません。CPU、メモリー、ロードアベレージ、"
        "ディスクとネットワークの転送量はありますが、ディスク容量、プロセス、ログ、応答時間はありません。",
    ),
    "wants_change": Phrase(
        "ocimon only reads. It cannot start, stop or change anything.",
        "ocimon は読み取り専用です。起動、停止、変更はできません。",
    ),
}
NOT_UNDERSTOOD = Phrase(
    "I could not turn that into a query that I am sure of. Please ask it another way.",
    "確実なクエリに変換できませんでした。別の言い方で質問してください。",
)
NO_QUERY = Phrase(
    "The model chose no query, and words that nothing backs are not shown.",
    "モデルがクエリを選びませんでした。裏付けのない文章は表示しません。",
)
NO_SUCH_ROW = Phrase("The last result has no such row.", "直前の結果にその行はありません。")
STOPPED = Phrase("Stopped.", "停止しました。")
STEP_LIMIT = Phrase(
    "The model reached its limit of steps. These are the results so far.",
    "モデルがステップ数の上限に達しました。ここまでの結果を表示します。",
)
LEFT_UNFINISHED = Phrase(
    "The model's next query was not valid. These are the results so far.",
    "モデルの次のクエリが無効でした。ここまでの結果を表示します。",
)
MODEL_FAILED = Phrase("{cause}", "モデルを利用できませんでした。{cause}")
NO_MODEL = Phrase("Commentary needs a model, and none is configured.", "解説にはモデルの設定が必要です。")
NOTHING_BACKED = Phrase(
    "The model wrote no commentary that the results back.", "結果で裏付けられる解説は得られませんでした。"
)
WHICH = Phrase(
    "{count} instances are named {name}: {labels}. Which do you mean?",
    "{name} という名前のインスタンスは {count} 台あります: {labels}。どれですか？",
)
ALL_OF_THEM = Phrase("All {count}", "{count} 台すべて")
ASKING = Phrase("Asking the model", "モデルに問い合わせています")
RUNNING = Phrase("Running {tool}", "{tool} を実行しています")
_OF_THOSE = Phrase("Of those: ", "そのうち、")
_REDUNDANT_SCOPE = Phrase(" Scope: the previous result.", "対象: 直前の結果。")


def sentences(text: str) -> list[str]:
    return [
        part for part in re.split(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=。)\s*|\n+", text) if part
    ]


def joined(parts: Iterable[str], language: Language) -> str:
    return ("" if language == "ja" else " ").join(filter(None, parts))


def summary_of(results: Sequence[Result], language: Language) -> str:
    """One line for each result, except that a result and those that narrow it read as one answer."""
    chains: list[list[Result]] = []
    for result in results:
        if chains and result.arguments.get("within") == "previous":
            chains[-1].append(result)
        else:
            chains.append([result])
    return "\n".join(_chain(chain, language) for chain in chains)


def _chain(results: Sequence[Result], language: Language) -> str:
    wider, *narrower = results
    if not (narrower and wider.rows):
        return wider.summary
    headline, *rest = sentences(wider.summary)
    # The instances that only the first condition picked are not the answer; its caveats still hold.
    leader = wider.rows[0].get("label", "")
    caveats = [sentence for sentence in rest if not (leader and f" {leader} " in sentence)]
    narrowed = _chain(narrower, language).replace(_REDUNDANT_SCOPE(language), "")
    return joined([headline, _OF_THOSE(language) + narrowed, *caveats], language)
