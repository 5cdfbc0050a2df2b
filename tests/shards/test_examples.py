"""Per-example files as people save them."""

import gzip
import json
import shutil

import duckdb
import numpy as np
import polars as pl
import pytest

from runsift.formats.examples.paths import facts_of
from runsift.formats.head import read_head
from runsift.shards.examples import tables
from runsift.shards.examples.frames import read_table
from runsift.store.frames import scan_table
from tests.discovery.lab import Lab, table
from tests.shards.dealer import Trainer, merge, problems_of, snapshot, warnings_of


def examples(ids=range(9), shift=0.0):
    return pl.DataFrame(
        {"id": i, "label": i % 3, "pred": i % 2, "loss": 0.25 + i / 8 + shift, "correct": i % 3 == i % 2}
        for i in ids
    )


def save(path, frame):
    path.parent.mkdir(parents=True, exist_ok=True)
    {".csv": frame.write_csv, ".jsonl": frame.write_ndjson, ".parquet": frame.write_parquet}[path.suffix](
        path
    )


def written(run, name, content):
    (run / name).parent.mkdir(parents=True, exist_ok=True)
    (run / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return run


def means(store, **where):
    stats = store.read("stats").filter(True, **where)
    return {
        metric: (n, pytest.approx(mean)) for metric, n, mean in stats.select("metric", "n", "mean").rows()
    }


def keys(store):
    return store.read("evaluations").select("split", "dataset", "step", "n_samples").rows()


NINE = {"loss": (9, 0.75), "correct": (9, 4 / 9)}


@pytest.mark.parametrize(
    "name",
    ["predictions_rank{}.jsonl", "preds.rank-0{}.csv", "gpu{}.parquet", "out_{}.csv", "rank{}/eval.jsonl"],
)
def test_ranks_are_merged_by_id(run, name):
    for rank in (0, 1):
        save(run / name.format(rank), examples([*range(9), 0][rank::2]))
    store = merge(run)
    assert means(store) == NINE
    assert keys(store) == [("test", "default", 0, 9)]
    padding = store.scan_samples("test", "default", 0).collect().filter(status="padding", metric="loss")
    assert padding.select("rank", "id", "description").rows() == [(1, "0", "id: 0, label: 0, pred: 0")]
    assert problems_of(store) == []


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("eval/step_100/cifar-10/val_preds_rank3.csv", ("valid", "cifar-10", 100, 3)),
        ("checkpoint-500/test_predictions.jsonl", ("test", "default", 500, None)),
        ("epoch=3-step=12k/per_sample_gsm8k-00001-of-00004.parquet", (None, "gsm8k", 12000, 1)),
        ("results_2026-03-01T10-00-00.csv", (None, "default", None, None)),
        ("resnet_dev.csv", ("valid", "default", None, None)),
    ],
)
def test_what_a_path_says(name, facts):
    assert facts_of(name, "resnet")[:4] == facts


def test_numbered_files_with_the_same_samples_are_steps(run):
    for step in (1, 2):
        save(run / f"predictions_{step}.csv", examples(shift=step))
    assert keys(merge(run)) == [("valid", "default", 1, 9), ("valid", "default", 2, 9)]


def test_step_split_and_data_set_come_from_columns_and_lists_are_channels(run):
    rows = [
        {
            "step": step,
            "split": "val",
            "dataset": name,
            "sample_id": f"s{i}",
            "rmse": [i, 2.0 * i],
            "logits": [0.1, 0.2],
        }
        for step in (10, 20)
        for name in "ab"
        for i in range(5 - (step == 20 and name == "b"))
    ]
    store = merge(written(run, "scores.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows)))
    assert store.read("stats").filter(step=10, dataset="a").select("metric", "channel", "mean").rows() == [
        ("rmse", "0", 2),
        ("rmse", "1", 4),
    ]
    assert store.read("evaluations").select("split", "complete").rows() == [("valid", True)] * 3 + [
        ("valid", False)
    ]


CLEAN = examples().write_csv()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("true", "True").rstrip(),
        CLEAN.replace(",", ", ").replace("\n", "\n\n"),
        "Results of run 7\n" + CLEAN + ",,,,\n",
        CLEAN + "mean,,,0.75,0.44\n",
        CLEAN + CLEAN,
        CLEAN.replace("0.25", "tensor(0.25)").replace(",1,1,", ',1,"one,\nor so",'),
        examples().to_pandas().to_csv(),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(11),
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(run, content):
    store = merge(written(run, "predictions.csv", content))
    assert means(store) == NINE
    assert store.read("stats")["complete"].all()
    assert warnings_of(store) == []


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        *(("a.csv", row) for row in ("9,0,0,oops,true", "9,0", ",0,0,0.5,true", "9,0,0,0.5,true,7")),
        *(
            ("a.jsonl", row)
            for row in ('{"id": 9, "lo', '{"loss": 1}', '{"id": 9, "loss": "oops", "correct": true}')
        ),
    ],
)
def test_a_bad_row_is_named_with_its_line(run, name, bad):
    lines = (CLEAN if name == "a.csv" else examples().write_ndjson()).splitlines()
    store = merge(written(run, name, "\n".join([*lines[:3], bad, *lines[3:], ""])))
    assert means(store) == NINE
    assert [(p["file"], p["line"]) for p in problems_of(store)] == [(name, 4)]
    assert not store.read("stats")["complete"].any()


def test_comments_and_keys_that_come_late(run):
    late = examples(range(9, 900)).with_columns(mae=pl.when(pl.col("id") > 600).then(0.5)).write_ndjson()
    content = "# run 7\n" + examples().write_ndjson() + late.replace(',"mae":null', "")
    store = merge(written(run, "a.jsonl", content))
    assert means(store, metric="mae") == {"mae": (900, 0.5)}
    assert warnings_of(store) == []


def test_other_tools_read_these_partitions_beside_those_of_shards(run):
    Trainer(run, 4).evaluate(10, 2)
    save(run / "preds.csv", examples())
    pattern = f"{merge(run).layout.root}/samples/**/*.parquet"
    assert duckdb.execute("select count(*), count(id) from read_parquet(?)", [pattern]).fetchone() == (22, 18)
    assert len(pl.read_parquet(pattern, hive_partitioning=True)) == 22


def test_nan_counts_as_non_finite(run):
    content = examples().write_ndjson().replace("0.25", "NaN").replace("0.375", "null")
    assert (
        merge(written(run, "a.jsonl", content)).read("stats").filter(metric="loss")["n_nonfinite"].item() == 2
    )


def test_an_id_with_two_values_is_named_and_a_doubt_until_the_ids_are_stated(run):
    frame = pl.concat([examples(), examples([4], 1.0)]).with_columns(attempt=pl.Series([0] * 9 + [1]))
    save(run / "a.csv", frame)
    store = merge(run)
    problem = problems_of(store)[0]
    assert (problem["file"], problem["line"]) == ("a.csv", 6)
    assert "line 11 of a.csv" in problem["message"]
    assert "shards.examples" in store.read("evaluations")["doubt"].item()
    store = merge(run, examples=[{"path": "*.csv", "id": ["id", "attempt"]}])
    assert store.read("evaluations").select("n_samples", "doubt").row(0) == (10, None)


def test_a_missing_rank_makes_it_incomplete(run):
    for rank in (0, 2):
        save(run / f"preds_rank{rank}.csv", examples(range(rank, 9, 3)))
    assert merge(run).read("evaluations").select("missing_ranks", "complete").row(0) == ([1], False)


def test_the_ids_show_that_the_last_ranks_are_missing(run):
    save(run / "preds_rank0.csv", examples(range(0, 15, 3)))
    store = merge(run)
    assert store.read("evaluations")["complete"].item()
    assert "one of 3 ranks" in problems_of(store)[0]["message"]
    save(run / "preds_rank1.csv", examples(range(1, 15, 3)))
    assert merge(run).read("evaluations").select("missing_ranks", "complete").row(0) == ([2], False)
    save(run / "preds_rank2.csv", examples(range(2, 15, 3)))
    assert not problems_of(merge(run))


def test_a_file_that_gathers_all_ranks_lacks_none(run):
    save(run / "preds_rank0.csv", examples([*range(0, 12, 2), *range(1, 12, 2)]))
    assert not problems_of(merge(run))


def test_increments_and_purges(run, tmp_path, monkeypatch):
    opened, read = [], tables.read_parts
    monkeypatch.setattr(tables, "read_parts", lambda *given: opened.append(given[1]) or read(*given))
    for step, rank in ((1, 0), (1, 1), (2, 0), (2, 1)):
        save(run / f"step_{step}/preds_rank{rank}.csv", examples([*range(9), 0][rank::2], step))
        store = merge(run)
    assert len(opened) == 4
    expected = snapshot(merge(run, tmp_path / "fresh"))
    assert snapshot(store) == expected
    (run / "step_1/preds_rank0.csv").unlink()
    shutil.rmtree(run / "step_2")
    merge(run, bins=3)
    shutil.rmtree(store.folder)
    after = snapshot(merge(run))
    assert [name for name in expected if after[name] != expected[name]] == ["runs/run/evaluations.parquet"]
    assert store.read("evaluations")["purged"].all()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,model,accuracy", "{0},net{0},0.{0}"),
        ("id,name,precision,f1,support", "{0},class{0},0.5,0.{0},50"),
        ("id,question,correct", "{0},why,{1}"),
        ("step,sample_id,loss", "{1},{0},0.{0}"),
    ],
)
def test_rows_that_are_runs_classes_questions_or_training_steps_are_no_results(run, header, row):
    content = "\n".join([header, *(row.format(index, index // 4) for index in range(20)), ""])
    assert keys(merge(written(run, "table.csv", content))) == []


def test_which_folders_are_runs(tmp_path):
    lab = Lab(tmp_path).write(
        dict.fromkeys(
            (
                *(
                    "results/a/preds.csv",
                    "results/b/preds.csv",
                    "c/valid/step_1/x/preds_rank0.csv",
                    "c/test/preds.csv",
                ),
                *("trained/cifar/preds.csv", "d-step10/preds.csv", "d-step20/preds.csv"),
            ),
            CLEAN,
        )
        | {"trained/metrics.csv": table(0)}
    )
    assert sorted(lab.build()) == ["a", "b", "c", "d", "trained"]
    assert scan_table(lab.layout, "evaluations").select("run", "split", "dataset", "step").collect().sort(
        "*"
    ).rows() == [
        *(
            ("a", "test", "default", 0),
            ("b", "test", "default", 0),
            ("c", "test", "default", 0),
            ("c", "valid", "x", 1),
        ),
        *(("d", "valid", "default", 10), ("d", "valid", "default", 20), ("trained", "test", "cifar", 0)),
    ]
    assert scan_table(lab.layout, "series").collect()["run"].unique().to_list() == ["trained"]
    assert scan_table(lab.layout, "skipped").collect().is_empty()


def test_tables_with_no_metric_are_skipped_until_a_setting_names_one(tmp_path):
    guesses = examples().select("id", "label", "pred", score=np.linspace(0.5, 0.9, 9)).write_csv()
    data = examples().select("id", "label", text=pl.lit("words"), loss="loss").write_csv()
    lab = Lab(tmp_path).write(
        {"a/metrics.csv": table(0), "a/guesses_7_x.csv": guesses, "a/data/train.csv": data}
    )
    lab.build()
    reasons = scan_table(lab.layout, "skipped").collect().sort("path")["reason"]
    assert ["data set" in reasons[0], "predictions with no column" in reasons[1]] == [True, True]
    assert scan_table(lab.layout, "stats").collect().is_empty()
    lab.build(shards={"examples": [{"path": "guesses_{step}_{dataset}.csv", "metrics": "score"}]})
    stats = scan_table(lab.layout, "stats").select("dataset", "step", "metric", "n").collect()
    assert stats.rows() == [("x", 7, "score", 9)]
    lab.build()
    assert scan_table(lab.layout, "stats").collect().is_empty()


def test_a_rule_may_name_files_that_lie_like_shards_below_another_folder(run):
    for rank in (0, 1):
        save(run / f"saved/metric/valid/step_3/qa/preds_rank{rank}.csv", examples(range(9)[rank::2]))
    store = merge(run, examples=[{"path": "metric/{split}/step_{step}/{dataset}/preds_rank{rank}.csv"}])
    assert keys(store) == [("valid", "qa", 3, 9)]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(run, indent):
    text = json.dumps(examples().to_dicts(), indent=indent)
    store = merge(written(run, "predictions.json", text))
    assert (means(store), problems_of(store)) == (NINE, [])
    store = merge(written(run, "predictions.json", text[:-20]))
    assert store.read("evaluations").select("n_samples", "complete").row(0) == (8, False)
    assert [problem["line"] for problem in problems_of(store)] == [58 if indent else 1]


def test_the_confidence_of_a_detected_object_is_no_metric(run):
    found = [{"image_id": i // 2, "category_id": 1, "bbox": [0, 0, 4, i], "score": i / 9} for i in range(9)]
    assert keys(merge(written(run, "coco_instances_results.json", json.dumps(found)))) == []


def test_numbers_are_spelt_as_in_a_table_of_curves(run):
    text = "id;loss;correct\na;1 000,5;1\nb;0,5;1\nc;2;1\nTotal;1 003;3\n"
    assert means(merge(written(run, "predictions.csv", text))) == {"loss": (3, 1003 / 3), "correct": (3, 1)}
    store = merge(written(run, "predictions.csv", 'id,loss\na,"1,089"\nb,17\nc,"2,500"\n'))
    assert "could mark decimals or thousands" in warnings_of(store)[0]


def test_fields_of_a_struct_are_read_from_parquet_as_from_json_lines(tmp_path):
    frame = pl.DataFrame(
        [{"id": n, "scores": {"loss": n / 8, "acc": n % 2}, "meta": {"^a$": f"k{n % 3}"}} for n in range(24)]
    )
    frame.write_parquet(tmp_path / "predictions.parquet")
    frame.write_ndjson(tmp_path / "predictions.jsonl")
    ours, theirs = (read_table(read_head(path)).frame for path in sorted(tmp_path.glob("predictions.*")))
    assert ours["scores.loss"].to_list() == theirs["scores.loss"].to_list() == [n / 8 for n in range(24)]
    assert ours["meta.^a$"].to_list() == theirs["meta.^a$"].to_list()
