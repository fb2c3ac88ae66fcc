"""The English and Japanese words that ocimon knows, by kind and meaning. The longest match wins.

Entries are folded and separated by commas. `(a|b)` stands for each of its choices. An English entry also
matches with -s, -es, -d, -ed or -ing after it.
"""

WORDS: dict[str, dict[str, str]] = {
    "metric": {
        "cpu": "(cpu|processor)(| load|負荷|の負荷), プロセッサ(|ー), 負荷",
        "memory": "memory, mem, ram, メモリ(|ー)",
        "load": "load(| average| avg|avg), ロードアベレージ",
        "disk_read": "disk read, read throughput, (|ディスク|ディスクの)(読み取り|読み込み|読込)",
        "disk_write": "disk write, write throughput, (|ディスク|ディスクの)(書き込み|書込)",
        "disk_read disk_write": "disk (io|i/o|throughput|activity), ディスク(io|i/o)",
        "disk_read_iops": "(|disk )read iops, (|ディスク)(読み取り|読み込み)iops",
        "disk_write_iops": "(|disk )write iops, (|ディスク)書き込みiops",
        "disk_read_iops disk_write_iops": "(|disk |ディスク)iops",
        "network_in": "network in, (inbound|incoming|ingress)(| network), network (inbound|ingress|receive), "
        "(|ネットワーク|ネットワークの)受信",
        "network_out": "network out, (outbound|outgoing|egress)(| network), network (outbound|egress|transmit), "
        "(|ネットワーク|ネットワークの)送信",
        "network_in network_out": "network, bandwidth, ネットワーク",
    },
    "before": {
        "gt": "over, above, exceed, beyond, past, north of, in excess of, >, "
        "(more|higher|greater|bigger|larger|busier|hotter) than",
        "ge": "at least, (at|equal to) or (above|over), (greater|more) than or equal to, >=, ≥, ≧, "
        "a minimum of",
        "lt": "under, below, beneath, south of, <, (less|lower|fewer|smaller) than",
        "le": "at most, up to, (at|equal to) or (below|under), less than or equal to, <=, ≤, ≦, a maximum of",
        "between": "between",
    },
    "after": {
        "gt": "超, 超え(|る), 越え(|る), こえ(|る), 超過, 上回(る|っ|ら|り), オーバー, "
        "より(|も)(高い|高く|大きい|多い|多く|上)",
        "ge": "(or|and) (more|higher|above|greater|over|up), +, 以上",
        "lt": "未満, 下回(る|っ|ら|り), 切(る|っ), より(|も)(低い|低く|小さい|少ない|下)",
        "le": "(or|and) (less|lower|below|under), 以下",
    },
    "reach": {"ge": "hit, reach, touch, 達(し|する), 到達"},
    "not": {
        "": "not, no, non, non-, (is|are|was|were|do|does|did|has|have)(n't|nt), ない, なかった, ません, 非",
        "never": "never",
    },
    "except": {
        "": "except(| for), exclude, excluding, other than, apart from, besides, outside(| of), without, "
        "but not, ignore, ignoring, leave out, leaving out, skip, minus, (all|everything|anything) but, drop the",
    },
    "excepted": {"": "以外, 除(く|いた|いて|き|外), 抜き"},
    "statistic": {
        "mean": "average, averaging, avg, mean, 平均(|値)",
        "max": "max, maximum, peak, spike, 最大(|値), 最高(|値), ピーク(|値)",
        "min": "min, minimum, 最小(|値), 最低(|値)",
        "p95": "p95, 95(th|) percentile, 95(パーセンタイル|%ile)(|値)",
        "latest": "(|right |just )now, current, currently, latest, at the moment, atm, 今, いま, 現在, 最新, 現時点",
    },
    "span": {
        "always": "always, stay, remain, constantly, consistently, continuously, throughout, the whole time, "
        "常に, ずっと, 継続",
        "ever": "ever, at (any|some) (point|time), went, gone, drop, dropped, dip, dipped, fell, 一度(も|でも), ことが",
    },
    "rank": {
        "desc": "top, highest, most, biggest, largest, heaviest, greatest, hog, 上位, トップ, ワースト, "
        "(一番|いちばん|最も|もっとも)(|高い|多い|多く|大きい)",
        "asc": "bottom, lowest, least, smallest, lightest, 下位, (一番|いちばん|最も|もっとも)(低い|少ない|小さい)",
        "desc cpu": "busiest, hottest, most (busy|loaded), (一番|いちばん|最も)忙しい",
        "asc cpu": "quietest, idlest, least (busy|loaded), most idle, (一番|いちばん|最も)暇",
    },
    "sort": {
        "desc": "high, descending, (highest|biggest) first, highest to lowest, (高い|多い|大きい)(|順), 降順",
        "asc": "low, ascending, (lowest|smallest) first, lowest to highest, (低い|少ない|小さい)(|順), 昇順",
        "desc cpu": "busy, hot, 忙しい",
        "": "sort, rank, order, ランキング, 並べ(|替え), ソート, 順",
    },
    "field": {
        "compartment": "compartment, コンパートメント",
        "region": "region, リージョン",
        "shape": "shape, シェイプ",
        "pool": "(|instance )pool, (|インスタンス)プール",
        "availability_domain": "availability domain, 可用性ドメイン",
        "fault_domain": "fault domain, フォルト(|・)ドメイン",
        "image": "image, イメージ",
        "tag": "tag, tagged, タグ(|付き)",
    },
    "by": {"": "by, per, each, group, (broken|break) down, breakdown, 別, ごと, 毎, 各, 内訳"},
    "state": {
        "running": "running, 稼働(|中), 起動中, 実行中, 動いて",
        "stopped": "stopped, shut down, (powered|turned|switched) off, 停止(|中), 止まって",
        "terminated": "terminated, 終了済み",
    },
    "count": {"": "how many, count, number of, inventory, 何台, 何個, いくつ, 台数, 数, 何件"},
    "intent": {
        "triage": "triage, attention, wrong, problem, issue, trouble, unhealthy, healthy, health, ok, okay, "
        "broken, on fire, worry, worried, anomaly, anomalies, anomalous, unusual, abnormal, slow, incident, "
        "should i look at, 異常, 問題, 障害, (|要)対応, (|要)注意, 大丈夫, トリアージ, 遅い, おかしい, 正常",
        "what_changed": "change, changing, happen, different, move, 変化, 変わ(っ|り|る), 変動, 何が(起き|あっ)",
        "forecast_memory": "(run|runs|running) out, out of, oom, leak, forecast, exhaust, exhaustion, "
        "(fill|fills|filling) up, (be|until|to) full, 枯渇, リーク, 予測, 不足, 足りなくな(る|り), 尽き(|る), 使い切(る|り)",
        "rightsize": "shrink, shrunk, downsize, downsizing, right(|-| )(size|sizing), (over|under)(|-)sized, "
        "over(|-)provisioned, under(|-)(utilized|utilised|used), waste, wasting, save, saving, scale down, "
        "(cut|reduce|lower) cost, idle, 縮小, ダウンサイズ, サイズダウン, ライトサイジング, (|コスト|コストを)(削減|節約), "
        "無駄, 過剰, オーバースペック, 小さくでき(|る), アイドル, 遊休",
        "list_alarms": "alarm, alert, firing, アラーム, アラート, 発報(|中), 発火(|中), 鳴って",
        "uncovered": "uncovered, (no|without|without an|without any|lack an|not covered by an|not covered by any) "
        "alarm(| cover| coverage), (アラーム|アラート)(が|の)(ない|無い|未設定|設定されていない), アラーム未設定",
        "draft_alarm": "(alert|alarm|notify|warn|page|ping)(| me| us) (if|when|whenever), "
        "(draft|create|make|write|add|set|set up) (|an |a )(alarm|alert)(| if| when), 通知, 知らせ, "
        "(アラーム|アラート)を(作成|作っ|設定)",
        "handover": "hand(|-| )(over|off), shift(| report| summary), 引き継ぎ, 引継(|ぎ), 申し送り",
        "get_history": "history, trend, chart, graph, plot, over time, timeline, 推移, 履歴, グラフ, 傾向",
        "time_above": "how (long|much time|many minutes|many hours), 何時間, 何分, (どのくらい|どれくらい)の(時間|間)",
    },
    "against": {
        "yesterday": "(with|compared to|compared with|vs|vs.|versus|against|than|different from) yesterday, "
        "昨日(と比べ|に比べ|と比較|との比較|と違う)",
        "last_week": "(with|compared to|compared with|vs|vs.|versus|against|than|different from) last week, "
        "先週(と比べ|に比べ|と比較|との比較|と違う)",
        "peers": "odd one out, outlier, (|its |their |from its |from their )peers, stand out, stands out, "
        "仲間(外れ|はずれ), 外れ値, (他|ほか)と(違う|比べ)",
    },
    "aside": {
        "forecast_memory": "when, soon, about to, going to, will, likely, risk, いつ, そう, もうすぐ",
        "rightsize": "money, cost, candidate, コスト, 候補",
        "draft_alarm": "again, happen again, happens again, また, 再発, 起き, たら",
        "handover": "note, report, write, summary, メモ, ノート, 作成, 作っ, まとめ",
        "triage": "why, なぜ",
        "time_above": "spend, spent",
    },
    "refer": {
        "those": "(of|among|from|out of) (those|these|them), those, these, them, they, their, "
        "(その|この)(うち|中), それら, これら",
        "it": "it, its, それ, その",
        "here": "here, this, (this|the) (page|view), ここ, この, これ",
        "fleet": "(whole|entire) (fleet|tenancy), everywhere, (フリート|テナンシ|テナンシー)全体",
    },
    "follow": {
        "": "(what|how) about, instead, same(| thing), too, also, as well, then, じゃあ, なら, 同じ, 代わり",
        "only": "only, just, だけ, のみ, 絞(っ|り込んで|る), 限定",
    },
    "and": {
        "": "and, &, /, but, both, vs, versus, と, や, かつ, 且つ, および, 及び, 両方",
        "or": "or, either, または, もしくは, あるいは",
    },
    "to": {"": "to, -, –, ~, 〜, から"},
    "ordinal": {
        "1": "first, 1st, (1|一)(番目|台目|つ目), 最初",
        "2": "second, 2nd, (2|二)(番目|台目|つ目)",
        "3": "third, 3rd, (3|三)(番目|台目|つ目)",
        "4": "fourth, 4th, (4|四)(番目|台目|つ目)",
        "5": "fifth, 5th, (5|五)(番目|台目|つ目)",
        "0": "last, 最後",
    },
    "place": {"": "in, on, of, for, from, at, across, within, during, の, で, における, 内, 配下"},
    "named": {"": "named, called"},
    "thing": {
        "one": "instance, server, host, machine, vm, node, box, one, resource, consumer, "
        "インスタンス, サーバ(|ー), ホスト, マシン, ノード, リソース, もの, やつ, 台, 件, 個, つ",
        "many": "instances, servers, hosts, machines, vms, nodes, boxes, ones, resources, consumers",
    },
    "filler": {
        "many": "are, were",
        "": "a, an, the, is, was, be, been, being, has, have, having, had, do, does, did, can, could, would, "
        "should, i, me, my, we, us, our, you, there, that, which, what, who, whose, how, how much, 's, "
        "'re, whats, any, anything, anyone, something, all, every, everything, with, as, please, pls, thanks, "
        "hey, hi, show, list, give, get, tell, find, display, see, check, look, like, want, need, know, let, "
        "use, using, usage, utili(z|s)ation, util, consume, consuming, consumption, percent, percentage, %, "
        "value, level, rate, traffic, number, figure, stat, metric, table, markdown, format, fleet, tenancy, "
        "compute, oci, environment, env, go, goes, going, sit, sitting, run, exist, active, overall, compare, "
        "は, が, を, に, も, へ, か, な, ね, よ, て, た, し, する, って, だ, だった, です, でした, ます, "
        "(|て)(いる|いた|います|いました), てる, てた, てい, ある, あり, あった, あります, ありました, "
        "なって, なった, なる, され, でき(|る), (は|が)(ありませんか|ないか|ないですか), でしょう, まで, の間, "
        "どれ, どの, どちら, どこ, どう, 何, なに, (どの|どれ)(くらい|ぐらい), いくら, 教え, おしえ, 見せ, みせ, 見たい, "
        "知りたい, 出し, 表示, 確認, 調べ, 一覧, リスト, 列挙, ください, 下さい, ほしい, 欲しい, お願い, "
        "(使用|利用)(|率|量|状況), 使(っ|う), 消費, 率, 値, 量, 状況, 表, 形式, テーブル, マークダウン, "
        "全(|て|部|体), すべて, 環境, 必要, べき, について, 中, 比較, トラフィック, コンピュート, フリート",
    },
    # What no query can express. Only a model that calls functions may have a way with these.
    "beyond": {
        "": "median, p50, p75, p90, p99, percentile, sum, total, deviation, variance, ratio, twice, double, "
        "times, than, free, available, spare, headroom, left, unused, remaining, core, ocpu, vcpu, exactly, "
        "equal, around, about, near, nearly, roughly, where, next, before, after, until, unless, "
        "neither, nor, if, weekend, weekday, business hours, hourly, daily, restart, reboot, delete, terminate, "
        "stop, start, kill, resize, launch, create, mute, silence, disable, own, owner, price, bill, ssh, "
        "increase, decrease, grow, rise, rose, faster, newest, oldest, uptime, "
        "中央値, 合計, 倍, 空き, 余裕, 残り, コア, ちょうど, 前後, 番目, より, 週末, 平日, 再起動, 削除, 停止して, 起動して, "
        "料金, 増(え|加), 減(っ|少), 上が, 下が",
    },
    "elsewhere": {
        "service": "pod, container, (kubernetes|k8s) (deployment|namespace), autonomous(| database| db), "
        "managed (database|db), db system, exadata, heatwave, rds, load balancer, bucket, object storage, "
        "lambda, ポッド, コンテナ(|ー), (マネージド|自律型)(データベース|db), ロードバランサ(|ー), バケット",
        "measure": "(disk|storage) (space|usage|capacity|utilization|full), free (disk|space), "
        "file(| )system, inode, gpu (usage|utilization|memory), swap, latency, response time, error rate, "
        "temperature, ディスク(|の)(容量|空き|使用率|使用量|残量), ストレージ, スワップ, レイテンシ(|ー), 応答時間, 温度",
        "perhaps service": "database, kubernetes, k8s, データベース",
        "perhaps measure": "disk, gpu, process, log, ディスク, プロセス, ログ",
    },
}

PLACES = {
    "prod production prd": "本番",
    "staging stage stg": "ステージング 検証",
    "dev development": "開発",
    "tokyo": "東京",
    "osaka": "大阪",
    "seoul": "ソウル",
    "singapore": "シンガポール",
    "ashburn": "アッシュバーン",
    "phoenix": "フェニックス",
    "frankfurt": "フランクフルト",
    "london": "ロンドン",
}
"""Other words for a compartment or region, where the fleet has one by any of the English names."""

UNITS = {
    "%": (1, "%"),
    "percent": (1, "%"),
    "per cent": (1, "%"),
    "pct": (1, "%"),
    "パーセント": (1, "%"),
    "割": (10, "%"),
    "iops": (1, "ops/s"),
    "ops/s": (1, "ops/s"),
    **{
        f"{prefix}{unit}": (scale * size, meaning)
        for prefix, scale in {
            "": 1,
            "k": 1e3,
            "m": 1e6,
            "g": 1e9,
            "t": 1e12,
            "ki": 2**10,
            "mi": 2**20,
            "gi": 2**30,
        }.items()
        for unit, size, meaning in (
            ("b", 1, "B"),
            ("b/s", 1, "B/s"),
            ("b/sec", 1, "B/s"),
            ("b/秒", 1, "B/s"),
            ("b per second", 1, "B/s"),
            ("bps", 1 / 8, "B/s"),
            ("bit/s", 1 / 8, "B/s"),
        )
    },
    **dict.fromkeys(("g", "gig", "gigs", "gigabyte", "gigabytes", "ギガ"), (1e9, "B")),
}
"""What may follow a number: its scale, and the unit of the result."""
