"""What coordinate columns are called."""

import re

from geoxai_app.inputs.names import plain, words

# Long names count anywhere in a column's name, as in decimallongitude. Short ones must be a word.
LONGITUDE = (
    r"longitud[a-z]*|l(ä|ae|a|e|æ)ng(en|te|de?)gra+d|(geo(gr\w*)?)?l(ä|ae)nge$|d[łl]ugo[śs][ćc]|d[éeĺ]lka|d[ĺl][žz]ka|hossz[úu]s[áa]g"
    r"|pituusaste|boylam|bujur|kinhđộ|долгота|довгота|дължина|μήκοσ|[经經経]度|[东東][经經経]|경도|الطول"
    r"|ลองจิจูด|देशांतर|طولجغرافیایی"
)
LATITUDE = (
    r"latt?itud[a-z]*|br(eiten|eedte|edde?)gra+d|(geo(gr\w*)?)?breite$|szeroko[śs][ćc]|[šs][íi][řr]ka|sz[ée]less[ée]g"
    r"|leveysaste|enlem|lintang|vĩđộ|широта|ширина|πλάτοσ|[纬緯]度|北[纬緯]|위도|العرض"
    r"|ละติจูด|अक्षांश|عرضجغرافیایی"
)
EASTING = r"easting|rechtswert|ostwert|abscis+[ae]|x[坐座][标標]|x좌표"
NORTHING = r"northing|hochwert|nordwert|ordonn[ée]e|ordenada(?<!coordenada)|y[坐座][标標]|y좌표"
AROUND = r"(?:gps|geo|dec|dd|wgs|utm|rd|intpt|site|coord\w*?|koord\w*?|loc|pos|cent\w*?|pt|point)?"
AFTER = r"(?:dd|dms|deg(?:rees?)?|dec(?:imal)?|d|wgs\d*|utm|coord\w*|koord\w*|loc|pos|84|93)?"
AXES = {  # in order of preference
    "degrees": (
        (LONGITUDE, rf"{AROUND}(?:lon|long|lng|longi|l(?:ä|ae)nge){AFTER}"),
        (LATITUDE, rf"{AROUND}(?:lat|lati|breite){AFTER}"),
    ),
    "plane": (
        (EASTING, rf"{AROUND}(?:x|east|este|leste|ost){AFTER}"),
        (NORTHING, rf"{AROUND}(?:y|north|norte|nord){AFTER}"),
    ),
    "endings": (("(long?|lng)$", "(?!)"), ("lat$", "(?!)")),
    "letters": (("(?!)", r"(?:utm|lv95|lv03)?e"), ("(?!)", r"(?:utm|lv95|lv03)?n")),
}
PARTS = {
    "minutes": r"min(ut[a-z]*|s)?|mm?|['′’]|分|분|мин\w*",
    "seconds": r"se[ckg](und[a-z]*|ond[a-z]*|s)?|ss?|\"|″|”|''|秒|초|сек\w*",
    "hemisphere": r"hemi?(s[a-zéèä]*)?|dir(ection)?|h|ref|ns|ew|we|eo",
}
DEGREES = r"deg(r[a-zé]*|s)?|gra+[du][a-z]*|dd?|[°º]|度|도|град\w*"


def rest_of_name(name: str, axis: int, kind: str) -> str | None:
    """What a column's name says besides its axis (0 is x), or None if it does not name that axis."""
    anywhere, word = AXES[kind][axis]
    parts = words(name)
    if others := [k for k, part in enumerate(parts) if re.fullmatch(word, part)]:
        return "".join(parts[: others[0]] + parts[others[0] + 1 :])
    rest, count = re.subn(anywhere, "", re.sub(r"[\s_.,:/()\[\]°º-]", "", plain(name)), count=1)
    return rest if count else None


def part_of(degrees: str, other: str) -> str | None:
    """Whether `other` is named as the minutes, seconds or hemisphere that go with the column `degrees`."""
    ours, theirs = (re.sub(r"[\s_.()\[\]/,-]", "", name.casefold()) for name in (degrees, other))
    ours, theirs = (re.sub("(lon|lat)(gitude?|itude?|(?<=lon)g(?!rad))?", r"\1", name) for name in (ours, theirs))
    stems = {ours, re.sub(f"({DEGREES})$", "", ours), re.sub(f"^({DEGREES})", "", ours)} - {""}
    for part, pattern in PARTS.items():
        if any(re.fullmatch(f"{re.escape(stem)}({pattern})|({pattern}){re.escape(stem)}", theirs) for stem in stems):
            return part
    return None
