"""pg_snowflake decode, on IDs and files as people have them."""

import json
import resource

import pytest
from harness import run

DISCORD = "175928847299117063\t2016-04-30T11:18:25.796Z\t32\t7\t04W86BB0G4007\n"

A, B, OTHER = 1567881733600600065, 1567881737794904066, 1212092628029698048


@pytest.fixture
def decode(installation):
    def call(*arguments, **options):
        program = installation.bindir / "pg_snowflake"
        return run(program, "decode", *arguments, check=False, **options)

    return call


def column(result, number):
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split("\t")[number] for line in result.stdout.splitlines()]


def test_it_reads_published_ids(decode):
    assert decode("--layout=Discord", "175928847299117063").stdout == DISCORD
    assert decode("01226n0640j7q").stdout.startswith("38358284406638839\t2020-04-15T")
    cockroach = decode("--layout", "cockroachdb", "568469873039769601").stdout
    assert cockroach.split("\t")[1][:23] == "2020-06-30T21:47:17.622"


def test_it_agrees_with_the_server(decode, db):
    for layout in ("default", "cockroachdb", "sonyflake"):
        rows = db.sql(
            """SELECT snowflake_to_base62(id), id::text, ts, worker_id::text, sequence::text,
                   snowflake_to_base32(id)
               FROM generate_series(1e17::bigint, 9e18::bigint, 312345678901234567) id,
                   snowflake_decode(id, %s::snowflake_layout)""",
            [layout],
        )
        text = "\n".join(row[0] for row in rows)
        output = decode("--format=base62", f"--layout={layout}", input=text).stdout
        digits = 26 if layout == "cockroachdb" else 23
        assert [line.split("\t") for line in output.splitlines()] == [
            [id, ts.isoformat(timespec="microseconds")[:digits] + "Z", *rest]
            for _, id, ts, *rest in rows
        ]


def test_it_reads_ids_as_they_are_pasted(decode):
    text = (
        '\ufeff175928847299117063\r\n\r\n  "175928847299117063",\n04w86bbog4oo7 +175928847299117063'
    )
    result = decode("--layout=discord", input=text)
    assert (result.returncode, result.stdout) == (0, 4 * DISCORD)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("-5", "negative"),
        ("9223372036854775808", "too large"),
        ("1.75929E+17", "rounded"),
        ("175,928,847", "digits alone"),
        ("175 928 847", "one word"),
        ("0123456789012", "--format"),
        ("9ZZZZZZZZZZZZ", "too large"),
        ("1,75929E+17", "rounded"),
        ("175928847299117056.0", "rounded"),
        ("12x", "not a decimal"),
    ],
)
def test_it_names_an_unreadable_id_and_goes_on(decode, text, cause):
    result = decode("--layout=discord", input=f"\n{text}\n175928847299117063\n")
    assert (result.returncode, result.stdout) == (1, DISCORD)
    [line] = result.stderr.splitlines()
    assert f'line 2: cannot read ID "{text}"' in line and cause in line


@pytest.mark.parametrize(
    "layout, text, time",
    [
        ("bluesky", "3kmk7jqwt5x2r", "2024-02-29T08:52:01.415293Z"),
        ("epoch=0 timestamp_bits=53 sequence_bits=0 tick_us=1", "3kmk7jqwt5x2r", "2024-02-29"),
        ("instagram", "BkEXqsVA79F", "2018-06-16"),
        ("instagram", "BkEXqsVA79F" + 28 * "x", "2018-06-16"),
        ("instagram", "ybyPRoQWzX", "2015-01-29"),
        ("instagram", "908540701891980503_1639186", "2015-01-29"),
        ("snowid", "KyDf6WYO75", "2026-02-22"),
        ("discord", "<@!175928847299117063>", "2016-04-30"),
        (None, "<@175928847299117063>", "2016-04-30"),
        (None, f"https://discord.com/channels/{A}/{B}/175928847299117063", "2016-04-30"),
        (None, f"https://x.com/someone/status/{A}/photo/1?s=20", "2022-09-08"),
        (None, "https://www.instagram.com/p/BkEXqsVA79F/?img_index=1", "2018-06-16"),
        (None, "https://bsky.app/profile/a.example/post/3kmk7jqwt5x2r", "2024-02-29"),
        (None, "at://did:plc:abc/app.bsky.feed.post/3kmk7jqwt5x2r", "2024-02-29"),
        (None, "https://social.example/@someone/103270115826048975", "2019-12-08"),
        (None, "https://shop.example/orders/01226N0640J7Q?tab=2", "2020-04-15"),
    ],
)
def test_a_systems_own_text_gives_its_time(decode, layout, text, time):
    options = ["--layout", layout] if layout else []
    [found] = column(decode(*options, text), 1)
    assert found.startswith(time)
    assert column(decode(*options, input=f"n,post\n1,{text}\n"), 1) == [found]


def test_our_own_text_is_read_under_another_systems_layout(decode):
    row = decode("--layout=bluesky", "3kmk7jqwt5x2r").stdout
    assert decode("--layout=bluesky", row.split()[-1]).stdout == row
    assert decode("--layout=bluesky", input=row).stdout == row
    assert column(decode("--layout=instagram", "0KyDf6WYO75"), 0) == ["283890253037740039"]

    changed = "--layout=bluesky epoch=2020-01-01"
    assert "--format" in decode(changed, "3kmk7jqwt5x2r").stderr
    assert column(decode(changed, "--format=tid", "3kmk7jqwt5x2r"), 0) == row.split()[:1]
    assert decode("--layout=bluesky", "3kmk7jqwt5x8r").returncode == 1


FILES = {
    "header": f"InteractionID\n{A}\n{B}\n",
    "title": f"Replies to {OTHER}\n\nid\r{A}\r\n{B}",
    "row numbers": f'"x"\n"1"\t{A}\n"2"\t{B}\n',
    "cat -n": f"     1\t{A}\n     2\t{B}\n",
    "spaces": f"1 {A} a b\n2 {B} c\n",
    "commas": f"{A},0.25\n{B},0.5\n",
    "semicolons": f"sep=;\nscore;id\n0,25;{A}\n3;{B}\n;\n",
    "line breaks": f'text,id\n"a, ""b""\n{OTHER}\nc",{A}\n"d\n",{B}\n',
    "stray quotes": f'5" disk,{A}\n3" disk,{B}\n',
    "formulas": f'id,n\n="{A}",1\n"=""{B}""",2\n',
    "joined": f"\ufeffid,n\n{A},1\n\ufeffid,n\n{B},2\n",
    "psql": f' t  | id\n----+---\n "a+| {A}\n b  |\n c  | {B}\n(2 rows)\n\n',
    "markdown": f"```\n| n | id |\n|---|---:|\n| 1 | `{A}` |\n| 2 | `{B}` |\n```\n",
    "one line": f"{A}, {B}\n",
    "words": f"{A} {B}\n",
    "JSON": f'\ufeff\n  [{A}, "{B}"]',
    "JSON objects": json.dumps({"data": [{"n": 1, "id": n, "id_str": str(n)} for n in (A, B)]}),
    "JSON Lines": f'{{"id": {A}}}\n{{"id": {B}}}\n',
    "JSON rows": f"[[1, {A}], [2, {B}]]",
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_ids_and_nothing_else(decode, name):
    assert column(decode("--layout=twitter", input=FILES[name]), 0) == [str(A), str(B)]


@pytest.mark.parametrize(
    "text, choice",
    [
        (f"author,Post ID\n{OTHER},{A}\n{OTHER},{B}\n", "post id"),
        (f"{OTHER}\t{A}\n{OTHER}\t{B}\n", "2"),
        (f"Posts by id\nby,id\n{OTHER},{A}\n{OTHER},{B}\n", "id"),
        (f"Export 2024\n{OTHER},{A},a;5\n{OTHER},{B},b\n", "2"),
        (json.dumps([{"by": {"id": OTHER}, "id": n} for n in (A, B)]), "id"),
    ],
)
def test_of_several_columns_none_is_guessed(decode, text, choice):
    result = decode(input=text)
    assert (result.returncode, result.stdout) == (2, "") and "--column" in result.stderr
    assert column(decode("--column", choice, input=text), 0) == [str(A), str(B)]
    assert '"nothing"' in decode("--column=nothing", input=text).stderr


@pytest.mark.parametrize(
    "text",
    [
        f"id\n7\nNULL\n{A}\n",
        f"n,id\n1,7\n2,\n3,{A}\n",
        f"[7, null, {A}]",
        f'[{{"n": 1, "id": 7}}, {{"id": null}}, {{"id": {A}}}]',
    ],
)
def test_an_old_key_or_a_null_keeps_its_row_and_gets_no_time(decode, text):
    assert decode(input=text).stdout == "7\t\t\t\t\n\t\t\t\t\n" + decode(A).stdout


def test_a_column_that_starts_with_many_old_keys_must_be_named(decode):
    text = "n,id\n" + 10_001 * "1,7\n" + f"2,{A}\n"
    assert "--column" in decode(input=text).stderr
    for choice in ("id", "2"):
        assert column(decode("--column", choice, input=text), 0) == 10_001 * ["7"] + [str(A)]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("n,id\n1,1.56788E+18\n", "rounded"),
        (f"1;{A:,}\n", "digits alone"),
        ("n,id\n1,2\n", "--column"),
        (f"id,user\n5,{OTHER}\n{A},{OTHER}\n", "line 3: columns 1 and 2"),
        (f"name,id\na,{A}\nb,7,{B}\n", "line 3: cannot read"),
        (f'{A},"open\n{B},x\n', "line 1: a field starts with a quote"),
        (f"{A}\nInteractionID\n", "looks like a word"),
        (f"[{A}, {B}", "not valid JSON"),
        ("1" * 17_000_000, "longer than 16 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_read_gets_one_message(decode, text, cause):
    result = decode(input=text)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0 and cause in line


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_gets_one_message(decode, encoding, tmp_path):
    (tmp_path / "ids").write_text(f"id\n{A}\n{B}\n", encoding=encoding)
    with open(tmp_path / "ids") as file:
        result = decode(stdin=file)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "") and "save it as UTF-8" in line


@pytest.mark.parametrize("start, row, end", [("[", '"{}",', "null]"), ("id,n\n", "{},1\n", "")])
def test_a_file_is_larger_than_the_memory_that_it_takes(decode, start, row, end):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 20, 4 << 20))

    text = start + row.format(f"{A}{' ' * 100}") * 50_000 + end
    result = decode(input=text, preexec_fn=limit_memory)
    assert result.returncode == 0 and result.stdout.count(str(A)) == 50_000
