"""Tokens a second and their price, for measured and for imported rows."""

import pytest
from support import sweep_of, timing

import orchestrator
from workers.outcomes import Peak
from workers.protocol import PeakJob


def a_tenth_of_a_second(job):
    return Peak(1e15) if isinstance(job, PeakJob) else timing(0.1)


def test_a_search_finds_the_cheapest_million_tokens(store):
    text = (
        "grid: {model: [fc, rnn], batch: 8, length: [50, 125]}\nprices: {cpu: 3.6}\n"
        "search: {minimize: cost_per_million_tokens, trials: 3}"
    )
    store.launch(text, respond=a_tenth_of_a_second)
    rows = store.rows()
    assert [row["tokens_per_s"] for row in rows] == [None, 4_000, 10_000]
    assert sweep_of(text).search.best(rows)["cost_per_million_tokens"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("columns", "cells", "tokens_per_s"),
    [
        ("mode,length", "prefill,128", 4 * 1280),
        ("mode,length", "decode,128", 40),
        ("mode,sequence_length,past_sequence_length", "forward,16,512", 4 * 160),
        ("mode,image", "forward,224", None),
        ("mode,length", "forward,long", None),
        ("mode,tokens_per_s", "forward,640", 640),
        ("mode,length,tokens_per_s", "prefill,128,7", 4 * 1280),
    ],
)
def test_an_imported_row_has_its_tokens(sqlite_store, tmp_path, columns, cells, tokens_per_s):
    file = tmp_path / "theirs.csv"
    file.write_text(
        f"model,batch,framework,device,status,step_ms,{columns}\nnet,4,torch,A,ok,100,{cells}\n"
    )
    orchestrator.import_rows(file, db=sqlite_store.db)
    assert [row["tokens_per_s"] for row in sqlite_store.rows()] == [tokens_per_s]
