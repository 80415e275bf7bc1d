"""How often a library reads a short class list or table in the encoding in which it was saved.

    python benchmarks/encodings.py

The names were written for this script. Each is tried alone, in a list, in a table of animals and in a table of
detections, and so are random sets of three and of eight. Each library is given the whole file, and then, as whybox does
it, only the words that are not ASCII. charset-normalizer is compared if it is installed.
"""

import codecs
import functools
import importlib.util
import random
from collections import Counter

import chardet

from whybox.errors import WhyboxError
from whybox.text import _words_beyond_ascii, decode

NAMES = {
    ("Japanese", "cp932"): "求愛 交尾 ハエ 翅 オス メス 羽ばたき ①求愛 雄 雌 単独 毛づくろい 歩行 静止 攻撃 追跡 "
    "マウス 対照群 野生型 変異体 実験1 個体A 摂食 立ち上がり 頭 尾 ゼブラフィッシュ 動画01 処理 幼虫",
    ("German", "cp1252"): "Männchen Flügel größe Öl Käfig Mäuse Körper Fühler Rückzug Nähe Fütterung Prüfung µm 20°C",
    ("French", "cp1252"): "mâle côté été tête témoin traité arène léchage immobilité vidéo l\u2019aile cœur mêlée bête",
    ("Iberian", "cp1252"): "ação fêmea cópula ratón pequeño cabeça persecución agresión região vídeo pájaro araña",
    ("Nordic", "cp1252"): "æg køn højre fødder løb måling sværm hänsyn födosök gående lepää pää",
    ("Czech", "cp1250"): "křídlo sameček samička myš chůze čištění námluvy páření útok tělo léčba běh včela zvíře",
    ("Polish", "cp1250"): "skrzydło głowa pszczoła mrówka ćma ciało pościg żerowanie zwierzę odnóże wąsy łapa",
    ("Hungarian", "cp1250"): "szárny hím nőstény egér párzás fürdő kezelés üldözés pihenő tisztálkodás",
    ("Russian", "cp1251"): "муха самец самка крыло мышь груминг контроль опыт голова хвост полёт покой",
    ("Baltic", "cp1257"): "musė patelė pelė kūnas bėgimas ramybė spārns tēviņš mātīte muša ķermenis žiurkė",
}
UNICODE = ("utf-8", "utf-8-sig", "utf-16")
DETECTIONS = "frame,x1,y1,x2,y2,confidence,class,class_name\r\n"
LAYOUTS = (
    lambda names: "\r\n".join(names),
    lambda names: "fly\r\n" + "".join(f"{name}\r\n" for name in names),
    lambda names: "video,unit_id\r\n" + "".join(f"v{row}.mp4,{name}\r\n" for row, name in enumerate(names)),
    lambda names: DETECTIONS + "".join(f"{row},1,2,30,40,0.9,0,{name}\r\n" for row, name in enumerate(names * 20)),
)


def samples():
    """Each file's text and encoding."""
    draw = random.Random(0)
    for (_, code_page), words in NAMES.items():
        names = words.split()
        sets = [[name] for name in names] + [draw.sample(names, size) for size in (3, 8) for _ in range(10)]
        for chosen in sets:
            for layout in LAYOUTS:
                for encoding in (code_page, *UNICODE):
                    yield layout(chosen), encoding


def with_whybox(content):
    try:
        return decode(content, "the sample")
    except WhyboxError:
        return None


def with_library(content, detect, code_pages, only_words):
    is_utf16 = content.startswith(codecs.BOM_UTF16)
    encoding = detect(_words_beyond_ascii(content) if only_words and not is_utf16 else content, code_pages)
    return encoding and content.decode(encoding, "replace").removeprefix("\ufeff")


def with_chardet(content, code_pages):
    allowed = code_pages and [*UNICODE, *code_pages]
    return chardet.detect(content, include_encodings=allowed, no_match_encoding=None)["encoding"]


def with_charset_normalizer(content, code_pages):
    from charset_normalizer import from_bytes

    allowed = code_pages and ["utf_8", "utf_16", *code_pages]
    best = from_bytes(content, cp_isolation=allowed).best()
    return None if best is None else best.encoding


def readers():
    yield "whybox", with_whybox
    libraries = {"chardet": with_chardet}
    if importlib.util.find_spec("charset_normalizer"):
        libraries["charset-normalizer"] = with_charset_normalizer
    code_pages = ["cp932", "cp1252", "cp1250", "cp1251", "cp1257"]
    for name, detect in libraries.items():
        for given in ("file", "words"):
            read = functools.partial(with_library, detect=detect, only_words=given == "words")
            for count in range(2, len(code_pages) + 1):
                label = f"{name}, {given}, up to {code_pages[count - 1]}"
                yield label, functools.partial(read, code_pages=code_pages[:count])
            yield f"{name}, {given}, all encodings", functools.partial(read, code_pages=None)


def main():
    files = list(samples())
    totals = Counter(encoding for _, encoding in files)
    print("Files that are read right / misread. The others are refused.\n")
    print("| Reader |", " | ".join(f"{encoding} ({count})" for encoding, count in totals.items()), "|")
    for name, read in readers():
        right = Counter()
        misread = Counter()
        for text, encoding in files:
            result = read(text.encode(encoding))
            if result == text:
                right[encoding] += 1
            elif result is not None:
                misread[encoding] += 1
        print(f"| {name} |", " | ".join(f"{right[encoding]} / {misread[encoding]}" for encoding in totals), "|")


if __name__ == "__main__":
    main()
