"""What one column holds: measurements, classes, or codes that only tell rows, stations or areas apart."""

import re
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from geoxai_app.inputs.dates import holds_dates
from geoxai_app.inputs.measurements import Measurements, parse_measurements
from geoxai_app.inputs.names import says, words
from geoxai_app.inputs.numbers import missing_codes, to_text
from geoxai_app.inputs.place_cells import holds_places
from geoxai_app.settings import MAX_LEVELS

SITE = (
    r"(station|site|sample|sampler|monitor|sensor|plot|point|well|borehole|location|locality|place"
    r"|stn|estaci[oó]n|esta[cç][aã]o|stazione|stacj[ai]|stanice|messstelle|standort|probe|punto|meetpunt|станци\w+|пункт\w*"
    r"|站点?|監?测点|監?測[站点定]局?|采样点|点位|地点|측정소)"
)
AREA = (
    r"census|tract|block|blk|grp|county|cnty|state|province|prov|district|region|area|ward|parish|borough|city|town|country"
    r"|municip\w*|muni?|commune|comune|gemeinde|gemeente|kreis|d[eé]partement|dept?|post(al)?|admin|adm\d?|lad|行政区划?|地区|区县"
)
AREA_CODE = (
    r"(\w*fips|geoid|(state|county|place)fp|(tract|blkgrp|block)ce|zip|zipcode|zcta|postcode|postalcode|plz|insee|ags|ibge|istat"
    r"|cbsa|teryt|oktmo|nuts|lau|[lm]soa|huc|adcode|pcode|邮编)\d*(cd|ce\d*)?"
)
RECORD = r"record|row|obs|observation|case"
WRITTEN_CODE = r"c[oó]d(e|igo|ice)\d*|kode?|kód|код|kennziffer|schl[üu]ssel|代码|编码|代碼|コード|코드"
CODE = rf"{WRITTEN_CODE}|cod|cd"  # by themselves, COD and Cd are measured
NUMBER = r"no|nr|num|number|nummer|n[uú]mero|номер|编号|編號|番号|序号"
ID = r"id|fid|gid|uid|uuid|guid|oid|pk|objectid|gbifid|identifier|key"
AUTOMATIC = r"fid|ogcfid|gid|oid|objectid\d*|index|systemindex|column\d+|unnamed\d+|row|rowname|level0"
CLASS = r"class|type|code|cat|category|zone|group|kind|soil|landuse|lcz|id"
DATE = r"\w*(date|datum|time|timestamp|zeit)\w*|day|tag|dt|data|fecha|jour|month|week|日期|时间"
RANKING = r"rank\w*|index|score|percentile|order"
FEW_CLASSES = 30


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series

    @cached_property
    def text(self) -> pd.Series:
        return to_text(self.cells)

    @cached_property
    def measurements(self) -> Measurements:
        return parse_measurements(self.cells)

    @cached_property
    def codes(self) -> list[float]:
        """Read as no value."""
        return missing_codes(self.measurements.numbers)

    @cached_property
    def numbers(self) -> pd.Series | None:
        """None for a column of words."""
        numbers = self.measurements.numbers
        return None if self.measurements.holds_words else numbers.mask(numbers.isin(self.codes))

    @cached_property
    def stray(self) -> str:
        """The first word among its numbers."""
        unreadable = self.measurements.unreadable
        if not unreadable.any() or (self.numbers is None and not self.measurements.holds_annotated_numbers):
            return ""
        return f"Row {unreadable.idxmax()} holds “{self.text[unreadable.idxmax()][:40]}”"

    @cached_property
    def distinct(self) -> int:
        return (self.text[self.text != ""].str.lower() if self.numbers is None else self.numbers).nunique()

    @cached_property
    def whole(self) -> bool:
        exact = self.numbers is not None and self.measurements.censored.empty
        return exact and bool((self.measurements.numbers.dropna() % 1 == 0).all())

    @cached_property
    def unique(self) -> bool:
        return bool(self.text.is_unique and (self.text != "").all())

    @cached_property
    def places(self) -> bool:
        """Whether each cell holds a whole place."""
        return self.numbers is None and holds_places(self.text)

    @cached_property
    def dates(self) -> bool:
        """Numbers such as 20050304 are dates only under a name that says so."""
        return (self.numbers is None or says(self.name, DATE)) and holds_dates(self.text)

    @cached_property
    def _joined(self) -> str:
        return "".join(words(self.name))

    def _is_named(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, self._joined))

    @property
    def is_automatic(self) -> bool:
        """Whether a program, and no person, seems to have added it."""
        return self._is_named(AUTOMATIC)

    @cached_property
    def named_as_site(self) -> bool:
        """As "station" or "Site no." is, and "dist_to_station" or "NO" is not."""
        suffixed = re.search(rf"({SITE}|{RECORD})({NUMBER}|{ID}|{CODE})$", self._joined)
        return bool(suffixed) or self._is_named(rf"({NUMBER}|{ID}|{CODE})?(de)?({SITE})")

    @cached_property
    def named_as_area_code(self) -> bool:
        parts = words(self.name)
        coded = rf"({CODE}|{NUMBER}|{ID})"
        if self._is_named(rf"({AREA})+{coded}\d*|{coded}(de)?({AREA})+"):
            return True
        return says(self.name, AREA_CODE) and all(
            re.fullmatch(f"{AREA}|{AREA_CODE}|{coded}|\\d+", part) for part in parts
        )

    @cached_property
    def named_as_id(self) -> bool:
        return (
            self.named_as_site
            or self.named_as_area_code
            or bool(re.search(rf"^id\b|\b({ID})$", " ".join(words(self.name))))
        )

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it is 1, 2, 3 and so on, in any order and with few gaps."""
        if self.numbers is None or not self.whole:
            return False
        return self.distinct > 0.9 * len(self.text) and self.numbers.max() - self.numbers.min() < 1.1 * len(self.text)

    @cached_property
    def _numbers_areas(self) -> bool:
        """Whole numbers under a name such as "county". Under "area" they are a size."""
        return self.whole and self._is_named(f"({AREA})+") and not says(self.name, "area")

    @cached_property
    def is_area_code(self) -> bool:
        if self.numbers is not None and not self.whole:
            return False
        return self.named_as_area_code or (self._numbers_areas and self.distinct > FEW_CLASSES)

    @cached_property
    def identifies(self) -> bool:
        """A name that could be a measurement's, such as NO or deprivation_index, needs values that give it away."""
        if self.numbers is None:
            numbered = self.named_as_site and not self._is_named(SITE)  # a "location" may be urban or rural
            return self.unique or numbered or (self.named_as_id and self.distinct > 10)
        if not self.whole:
            return False
        in_order = self.unique and self.numbers.is_monotonic_increasing
        is_ranking = says(self.name, RANKING) and not self.is_automatic and not in_order
        lengths = self.text[self.numbers.notna()].str.len()
        starts = self.text[self.numbers.notna()].str[:2]
        return (
            (self.counts_rows and not is_ranking)
            or self.named_as_site
            or (self.named_as_id and self.distinct > 10)
            or (says(self.name, WRITTEN_CODE) and self.distinct > FEW_CLASSES)
            or (self.unique and (self.is_automatic or (in_order and says(self.name, NUMBER))))
            or bool(self.text.str.match(r"0\d").any() and self.distinct > MAX_LEVELS)
            or bool(lengths.nunique() == 1 and lengths.iloc[0] >= 8 and starts.nunique() == 1 and self.distinct > 10)
        )

    @property
    def kind(self) -> str:
        if self.numbers is None or isinstance(self.cells.dtype, pd.CategoricalDtype):
            return "category"
        from_one = self.distinct <= 4 and self.numbers.min() in (0, 1) and self.numbers.max() <= self.distinct
        named = (says(self.name, CLASS) or self._numbers_areas) and self.distinct <= FEW_CLASSES
        return "category" if self.whole and (from_one or named) else "number"
