import csv
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.elements import METALS, SYMBOLS
from hea_core.chemistry.formula import MAX_FORMULA_LENGTH, parse_formula, parse_formulas
from hea_core.chemistry.formula_stoichiometry import MAX_BRACKET_DEPTH
from hea_core.errors import AmbiguousBasisError, FormulaError

with Path(__file__).with_name("formulas.csv").open(encoding="utf-8", newline="") as file:
    FORMULA_CASES = list(csv.reader(file))[1:]

EQUIATOMIC_MONBTAW = "Mo25 Nb25 Ta25 W25"
C103_AT = "Nb89 Hf10 Ti1"
C103_WT = "Nb92.568 Hf5.414 Ti2.019"


def approximate_fractions(expected):
    pairs = re.findall(r"([A-Za-z]+)([\d.]+)", expected)
    return pytest.approx({symbol: float(amount) / 100 for symbol, amount in pairs}, abs=1e-5)


def try_parse_formula(text, **options):
    try:
        return parse_formula(text, **options)
    except (FormulaError, AmbiguousBasisError) as error:
        return type(error)


@pytest.mark.parametrize(("text", "expected", "message"), FORMULA_CASES)
def test_parse_formula_matches_reference_cases(text, expected, message):
    if expected:
        assert parse_formula(text) == approximate_fractions(expected)
    else:
        with pytest.raises((FormulaError, AmbiguousBasisError), match=message.partition(" (")[0]):
            parse_formula(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MONBTAW", EQUIATOMIC_MONBTAW),
        ("nbti", "Nb50 Ti50"),
        ("COCRFENI", "Co25 Cr25 Fe25 Ni25"),
        ("CO50NI50", "Co50 Ni50"),
        ("CoCrFeNI", "Co25 Cr25 Fe25 Ni25"),
        ("al0.5cocrfeni1.5", "Al10 Co20 Cr20 Fe20 Ni30"),
        ("WC", "W50 C50"),
        ("VW", "V50 W50"),
        (" Mo\u00a0Nb\u2009Ta\u200bW\n", EQUIATOMIC_MONBTAW),
        ("Mo–Nb—Ta−W", EQUIATOMIC_MONBTAW),
        ("Mo, Nb, Ta, W", EQUIATOMIC_MONBTAW),
        ("ＭｏＮｂＴａＷ", EQUIATOMIC_MONBTAW),
        ("Mo 25 Nb 25 Ta 25 W 25", EQUIATOMIC_MONBTAW),
        ("Mo<sub>25</sub>Nb<sub>25</sub>Ta<sub>25</sub>W<sub>25</sub>", EQUIATOMIC_MONBTAW),
        (r"$\mathrm{Mo}_{25}\mathrm{Nb}_{25}\mathrm{Ta}_{25}\mathrm{W}_{25}$", EQUIATOMIC_MONBTAW),
        ("Mo$_3$W", "Mo75 W25"),
        ("Mo_25_Nb_25_Ta_25_W_25", EQUIATOMIC_MONBTAW),
        ("equiatomic MoNbTaW", EQUIATOMIC_MONBTAW),
        ("Al 0.5 CoCrFeNi 1.5", "Al10 Co20 Cr20 Fe20 Ni30"),
        ("Al₀.₅CoCrFeNi₁.₅", "Al10 Co20 Cr20 Fe20 Ni30"),
        ("Al0·5Co2", "Al20 Co80"),
        ("Al.5Co2", "Al20 Co80"),
        ("Al0.5-Co-Cr-Fe-Ni1.5", "Al10 Co20 Cr20 Fe20 Ni30"),
        ("Mo1-Nb1-Ta1-W1", EQUIATOMIC_MONBTAW),
        ("Mo1/3Nb1/3Ta1/3", "Mo33.333 Nb33.333 Ta33.333"),
        ("Mo½Nb¼W¼", "Mo50 Nb25 W25"),
        ("Mo33Nb33Ta33", "Mo33.333 Nb33.333 Ta33.333"),
        ("Mo93Nb07", "Mo93 Nb7"),
        ("Mo49Nb50Ta", "Mo49 Nb50 Ta1"),
        ("Ni3Al", "Ni75 Al25"),
        ("W3Re1", "W75 Re25"),
        ("Mo3W", "Mo75 W25"),
        ("MoW0.25", "Mo80 W20"),
        ("Mo0.5Nb0.5Ta", "Mo25 Nb25 Ta50"),
        ("Nb5Si3", "Nb62.5 Si37.5"),
        ("Nb1 Zr1 C0.5", "Nb40 Zr40 C20"),
        ("C0HfNbTaW", "Hf25 Nb25 Ta25 W25"),
        ("Al0.2(CoCrFeNi)0.8", "Al20 Co20 Cr20 Fe20 Ni20"),
        ("W", "W100"),
        ("W100", "W100"),
        ("C100", "C100"),
        ("Pure tungsten", "W100"),
        ("Co25Cr25(FeNi)50", "Co25 Cr25 Fe25 Ni25"),
        ("(MoNb)80 (TaW)20", "Mo40 Nb40 Ta10 W10"),
        ("(Mo0.75Nb0.25)80W20", "Mo60 Nb20 W20"),
        ("(Mo75Nb25)80W20", "Mo60 Nb20 W20"),
        ("[(MoNb)50Ta50]80W20", "Mo20 Nb20 Ta40 W20"),
        ("(MoNb)1/4W3/4", "Mo12.5 Nb12.5 W75"),
        ("(MoNbTaW)24Ti4", "Mo24 Nb24 Ta24 W24 Ti4"),
        ("(MoNb-TaW)96Ti4", "Mo24 Nb24 Ta24 W24 Ti4"),
        ("(MoNbTaW)96Ti4 at%", "Mo24 Nb24 Ta24 W24 Ti4"),
        ("(MoNb)1W0.02", "Mo49.505 Nb49.505 W0.99"),
        ("(MoNb)99W", "Mo49.5 Nb49.5 W1"),
        ("MoNbW(TaC)0.5", "Mo25 Nb25 W25 Ta12.5 C12.5"),
        ("(MoNbTaW)Al0.75Cu0.25", "Mo20 Nb20 Ta20 W20 Al15 Cu5"),
        ("(Mo0.5Nb0.5)2TaW", EQUIATOMIC_MONBTAW),
        ("Nb-10at%Hf-1at.% Ti", C103_AT),
        ("Nb-10Hf-1Ti, at. pct", C103_AT),
        ("Nb-10Hf-1Ti wt.%", C103_WT),
        ("Nb-10Hf-1Ti [mass%]", C103_WT),
        ("Nb-10Hf-1Ti (in weight percent)", C103_WT),
        ("Nb89Hf10Ti1 (wt%)", C103_WT),
        ("Nb89Hf10Ti1 wt%", C103_WT),
        ("MoNbTaW + 4 at% Ti", "Mo24 Nb24 Ta24 W24 Ti4"),
        ("NiAl-28Cr-6Mo (at%)", "Ni33 Al33 Cr28 Mo6"),
        # 90 g of MoW is 0.6433 mol of atoms, and 10 g of Ti 0.2089.
        ("MoW-10wt%Ti", "Mo37.744 W37.744 Ti24.513"),
    ],
)
def test_parse_formula_accepts_unambiguous_notation(text, expected):
    assert parse_formula(text) == approximate_fractions(expected)
    assert parse_formula(text, "wt") == approximate_fractions(expected)


@pytest.mark.parametrize(
    "text",
    [
        "Nb-10Hf-1Ti",
        "nb-10hf-1ti",
        "NB-10HF-1TI",
        "Nb – 10 Hf – 1 Ti",
        "Nb-10Hf1Ti",
        "Nb-10,0Hf-1,0Ti",
        "Nb-10%Hf-1%Ti",
        "Nb 10%Hf 1%Ti",
        "Nb-Hf10-Ti1",
        "Nb89-Hf10-Ti1",
        "Nb0.89-Hf0.1-Ti0.01",
        "89Nb-10Hf-1Ti",
        "89Nb10Hf1Ti",
        "89% Nb, 10% Hf, 1% Ti",
        "Nb 89%, Hf 10%, Ti 1%",
        "Nb: 89; Hf: 10; Ti: 1",
        "Nb=89 Hf=10 Ti=1",
        "Niobium 89%, Hafnium 10%, Titanium 1%",
        "Nb-bal, Hf 10, Ti 1",
        "Nb bal Hf 10 Ti 1",
        "Nb(bal.)-10Hf-1Ti",
        "10Hf-1Ti-Nb-bal",
        "10Hf-1Ti-bal. Nb",
        "Hf 10%, Ti 1%, Balance Nb",
        "Hf10Ti1Nbbal",
    ],
)
def test_dash_names_and_lists_require_basis(text):
    with pytest.raises(AmbiguousBasisError, match="at% or wt%"):
        parse_formula(text)
    assert parse_formula(text, "at") == approximate_fractions(C103_AT)
    assert parse_formula(text, "wt") == approximate_fractions(C103_WT)
    assert parse_formula(text, "at", declared_basis="wt") == approximate_fractions(C103_WT)


def test_declared_basis_applies_unless_text_overrides_it():
    assert parse_formula("Nb89Hf10Ti1", "wt") == approximate_fractions(C103_AT)
    assert parse_formula("Nb89Hf10Ti1", declared_basis="wt") == approximate_fractions(C103_WT)
    assert parse_formula("Nb89Hf10Ti1 (at%)", declared_basis="wt") == approximate_fractions(C103_AT)
    assert parse_formula("MoNbTaW", declared_basis="wt") == approximate_fractions(
        EQUIATOMIC_MONBTAW
    )
    with pytest.raises(FormulaError, match=r"declared to be in wt%, but its amounts sum to 4\.5"):
        parse_formula("Al0.5CoCrFeNi", declared_basis="wt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  ", "empty"),
        ("CO", "could be Co, or C and O"),
        ("COCrFeNi", "could be Co, or C and O"),
        ("TiNB", "could be Nb, or N and B"),
        ("C0CrFeNi", "could be meant as Co"),
        ("Al0.2(CoCrFeNi)", "could add 20 at% to the bracket"),
        ("(MoNbTaW)Ti0.1", "Put 0.9 after the bracket"),
        ("Co.1HfNb", "could be C0.1 or Co0.1"),
        ("AlO.5CoCr", "meant as a zero"),
        ("(MoNb)50(TaW)", "without its dashes"),
        ("MoNbTaW (as-cast)", "ends in '(as-cast)'"),
        ("Ti-6Al-4V ELI", "ends in 'ELI'"),
        ("Al05CoCr", "lost its decimal point"),
        ("MoNbTaw", "If it is MoNbTaW"),
        ("cocrfenic0.1", "without its capitals"),
        ("CoCrFeNiAly", "the amount y"),
        ("(MoNb)100-xTix", "the amount x"),
        ("Ti6Al4V", "without its dashes"),
        ("Ti 6Al 4V", "without its dashes"),
        ("Nb1Zr", "without its dashes"),
        ("Ta2.5W", "without its dashes"),
        ("W3Re", "Write W-3Re for the name, or W3Re1 for the ratios"),
        ("WRe3", "Write W-3Re for the name, or W1Re3 for the ratios"),
        ("W2Re", "without its dashes"),
        ("Nb2Mo1Zr", "without its dashes"),
        ("Ta3W", "without its dashes"),
        ("NbZr1", "Write Nb-1Zr"),
        ("TaW2.5", "Write Ta-2.5W"),
        ("Mo0.5Ti", "Write Mo-0.5Ti"),
        ("Mo0.5Ti0.1Zr", "Write Mo-0.5Ti-0.1Zr"),
        ("MoTi0.5Zr0.1", "Write Mo-0.5Ti-0.1Zr"),
        ("TiAl6V4", "Write Ti-6Al-4V"),
        ("TiAl3V2.5", "Write Ti-3Al-2.5V"),
        ("TiAl4Mo4Sn2", "Write Ti-4Al-4Mo-2Sn"),
        ("CoCrFeNiMo5", "a percentage or a molar ratio"),
        ("Mo25Nb25Ta25", "percentages but sum to 75"),
        ("Mo90Nb90Ti10", "percentages but sum to 190"),
        ("(MoNbTaW)90Ti5", "percentages but sum to 95"),
        ("Mo0.25Nb0.25Ta0.25", "fractions but sum to 0.75"),
        ("(Mo50Nb50)2Ti", "mixes percentages"),
        ("(Mo50Nb50)Ti", "mixes percentages"),
        ("Mo 25%, Nb 25%", "sum to 50"),
        ("9Al-10W", "no base element"),
        ("Al6, V4", "no base element"),
        ("Ti-60Al-40V", "nothing for its base"),
        ("Ti-6Al-4Al", "Al twice"),
        ("Ti-6Ti", "Ti twice"),
        ("Ti-6Al-V", "no amount for V"),
        ("Mo33-Nb33-Ta33-W", "no amount for W"),
        ("Nb-bal, Ta-bal, Hf 10", "one element as the balance"),
        ("Fe-C0.2", "molar ratios or percentages"),
        ("CoCrFeNi-1Al", "percentages or molar ratios"),
        ("Ni3Al-2B", "percentages or molar ratios"),
        ("CoCrFeNi-TiC", "no amount for TiC"),
        ("Mo-Si-B", "no amount for B"),
        ("(HfTaZr)N", "no amount for N"),
        ("MoNbTaW BCC", "no amount for BCC"),
        ("CP Ti", "no amount for CP"),
        ("MoNbTaW 2", "label"),
        ("MoNbTaW_2", "label"),
        ("AlNbTi (Al1)", "note"),
        ("MoNbTaW[12]", "note"),
        ("MoNbTaW²", "cannot be read as an amount"),
        ("MoNb1½", "cannot be read as an amount"),
        ("NiCr80/20", "not a simple fraction"),
        ("MoNb1/0", "not a simple fraction"),
        ("\u0421oCrFeNi", "the character"),
        ("Nb-10at%Hf-1wt%Ti", "mixes at% and wt%"),
        ("MoNb + 10 vol% TiC", "by volume"),
        ("MoNbTaW (wt%)", "sum to 4"),
        ("(MoNb)90Ti10 (wt%)", "unclear in wt%"),
        ("Mo0Nb0", "above zero"),
        ("MoNb)2Ta", "closing bracket"),
        ("(MoNb]2Ta", "closing bracket"),
    ],
)
def test_parse_formula_rejects_ambiguous_notation(text, message):
    with pytest.raises(FormulaError, match=re.escape(message)):
        parse_formula(text, "at")


LABELS = (
    "C103|C-103|WC-103|WC100|TZM|T-111|FS-85|IN100|In718|IN-100|TA1|W1|W3|No1|SS316|CMSX-4|"
    "Inconel 718|Cantor|BCC|HCP|UHP1|NaN|nan|N/A|None|No|layer|tin|B|12|-|Mo/Nb|(Fe,Ni)3Al|"
    "MoNbTaW-2|Mo-5Nb105|-25Mo-75Nb|Mo1e3W|=1+1"
)


@pytest.mark.parametrize("text", LABELS.split("|"))
def test_parse_formula_rejects_trade_names_and_labels(text):
    assert try_parse_formula(text, basis="at") is FormulaError


def test_parse_formula_enforces_depth_and_length_limits():
    def build_nested_formula(depth):
        return "(" * depth + "MoW" + ")" * depth

    assert parse_formula(build_nested_formula(MAX_BRACKET_DEPTH)) == approximate_fractions(
        "Mo50 W50"
    )
    with pytest.raises(FormulaError, match=f"more than {MAX_BRACKET_DEPTH} deep"):
        parse_formula(build_nested_formula(MAX_BRACKET_DEPTH + 1))
    assert parse_formula("MoW".ljust(MAX_FORMULA_LENGTH)) == approximate_fractions("Mo50 W50")
    with pytest.raises(FormulaError, match=f"may have {MAX_FORMULA_LENGTH}"):
        parse_formula("MoW".ljust(MAX_FORMULA_LENGTH + 1))


@pytest.mark.parametrize("text", ["Mo" + "9" * 400 + "W1", "(MoW)0." + "0" * 400 + "1Ti0"])
def test_parse_formula_rejects_overflow_and_underflow(text):
    assert try_parse_formula(text) is FormulaError


def test_parse_formulas_preserves_order_and_duplicates():
    alloys = parse_formulas(["MoW", "Nb-25Mo", "MoW", "Ta"], "at")
    assert alloys.elements == ("Mo", "W", "Nb", "Ta")
    assert alloys.formulas() == ["Mo50W50", "Mo25Nb75", "Mo50W50", "Ta100"]
    assert len(parse_formulas([])) == 0


@given(st.dictionaries(st.sampled_from(SYMBOLS[:94]), st.floats(1e-8, 1), min_size=1, max_size=30))
def test_formatted_formulas_round_trip(amounts):
    alloy = Alloys.from_amounts([amounts])
    parsed_alloy = parse_formulas(alloy.formulas())
    assert parsed_alloy.elements == alloy.elements
    np.testing.assert_allclose(parsed_alloy.fractions, alloy.fractions, rtol=2e-3)


_NUMBERS = st.sampled_from(["", "", "0", "0.25", "0.5", "1", "2", "3", "6", "25", "50", "100"])
_TERMS = st.tuples(st.sampled_from(sorted(METALS)), _NUMBERS, st.sampled_from(["", " "]))


@settings(max_examples=400)
@given(st.lists(st.lists(_TERMS, min_size=1, max_size=5), min_size=1, max_size=3))
def test_fast_path_matches_full_parser(formulas):
    texts = ["".join(map("".join, terms)) for terms in formulas]
    # A zero-width space disables the fast path.
    full_parser_results = [try_parse_formula(f"\u200b{text}") for text in texts]
    for text, expected in zip(texts, full_parser_results, strict=True):
        assert try_parse_formula(text) == (
            expected if expected is FormulaError else pytest.approx(expected)
        )
    if FormulaError in full_parser_results:
        with pytest.raises(FormulaError):
            parse_formulas(texts)
    else:
        batch, expected = parse_formulas(texts), Alloys.from_amounts(full_parser_results)
        assert batch.elements == expected.elements
        np.testing.assert_allclose(batch.fractions, expected.fractions)


_TOKENS = "Mo|Nb|W|C|O|co|x|bal|0|1|.5|25|50|100|1/3|(|)|[|]|{|-|+|,|:| |%|at%|wt%|$|_|₂|@"


@settings(max_examples=600)
@given(
    st.text(max_size=12) | st.lists(st.sampled_from(_TOKENS.split("|")), max_size=10).map("".join),
    st.sampled_from([None, "at", "wt"]),
)
def test_arbitrary_text_parses_or_raises_hea_error(text, declared_basis):
    result = try_parse_formula(text, declared_basis=declared_basis)
    if isinstance(result, dict):
        assert set(result) <= set(SYMBOLS)
        assert min(result.values()) > 0
        assert sum(result.values()) == pytest.approx(1)
