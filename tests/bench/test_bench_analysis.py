"""The benchmark's checking, fitting and judging, on made-up measurements.

This directory has no __init__.py, with which pytest would import it in place of bench/.
"""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.host

SIZES = (1, 2, 4, 5, 6, 8, 64, 1024)


@pytest.fixture
def bench():
    # Not at the top: a guest collects this file too, and numpy is slow to load there.
    import bench.compare
    import bench.fits
    import bench.page
    import bench.rows
    import bench.script
    import bench.summary
    import bench.tables
    import bench.targets

    return bench


def line(contender, n, cost, **more):
    row = {"workload": "getuid", "contender": contender, "n": n, "samples": [cost]}
    return json.dumps(row | {"answers": ["a", "a"], "expected": "a"} | more)


def sweep(contender, fixed, per_call):
    return [line(contender, n, per_call + fixed / n) for n in SIZES]


def analysed(bench, *lines):
    results = bench.rows.Results()
    results.add("\n".join(['{"table": "calls"}', *lines]), "instructions")
    results.fits = bench.fits.fit_all(results)
    results.targets = bench.targets.judge(results)
    return results


def verdicts(results):
    return {target["target"]: target["met"] for target in results.targets}


def test_a_row_has_the_published_fields_and_a_robust_spread(bench):
    [row] = analysed(bench, line("ring", 1024, 0, samples=[10, 11, 12, 13, 900])).rows
    assert [row[key] for key in ("workload", "contender", "n")] == ["getuid", "ring", 1024]
    assert [row[key] for key in ("unit", "median", "min", "mad")] == ["instructions", 12, 10, 1]


@pytest.mark.parametrize("answers", [["b", "a"], ["a", "b"], ["b"], []])
def test_one_wrong_or_missing_answer_voids_the_run(bench, answers):
    with pytest.raises(bench.rows.BenchError, match="wrong answer from ring on getuid with n=8"):
        analysed(bench, line("ring", 8, 100, answers=answers))


def test_the_fit_recovers_both_costs_and_the_break_even(bench):
    _, ring = analysed(bench, *sweep("direct", 20, 300), *sweep("ring", 1010, 120)).fits
    assert (ring["fixed"], ring["per_call"]) == pytest.approx((1010, 120))
    assert ring["fixed_error"] == pytest.approx(0, abs=1e-6)
    assert ring["break_even_fitted"] == pytest.approx(5.5)
    assert ring["break_even_measured"] == 6


def test_the_errors_cover_the_truth_under_noise(bench):
    noise = (1.02, 0.98, 1.01, 0.99, 1.02, 0.97, 1.01, 0.99)
    rows = [{"n": n, "median": (120 + 1000 / n) * by} for n, by in zip(SIZES, noise, strict=True)]
    fit = bench.fits.fit(rows)
    assert abs(fit["fixed"] - 1000) < 2 * fit["fixed_error"] < 100
    assert abs(fit["per_call"] - 120) < 2 * fit["per_call_error"] < 12


def test_a_contender_that_never_gains_has_no_break_even(bench):
    results = analysed(bench, *sweep("direct", 0, 300), *sweep("ring", 100, 310))
    assert results.fits[1]["break_even_fitted"] is None
    assert results.fits[1]["break_even_measured"] is None
    assert not verdicts(results)["ring breaks even with direct by 6 calls"]


def test_a_lucky_small_size_is_not_the_break_even(bench):
    direct = [{"n": n, "median": 300} for n in (1, 2, 4, 8)]
    ring = [{"n": n, "median": cost} for n, cost in ((1, 900), (2, 290), (4, 310), (8, 200))]
    assert bench.fits.measured_break_even(ring, direct) == 8


@pytest.mark.parametrize(("switch", "met"), [(5, False), (6, True), (8, False)])
def test_auto_must_switch_at_the_measured_size(bench, switch, met):
    auto = [line("auto", n, 1, backend="ring" if n >= switch else "emulator") for n in SIZES]
    results = analysed(bench, *sweep("direct", 20, 300), *sweep("ring", 1010, 120), *auto)
    assert verdicts(results)["auto switches at that size"] is met


def test_targets_are_judged_at_the_usual_size_and_only_if_measured(bench):
    costs = {"direct": 300, "ring": 130, "emulator": 341, "io_uring": 129}
    lines = [line(name, 1024, cost) for name, cost in costs.items()]
    results = analysed(bench, line("ring", 1, 999), *lines)
    assert verdicts(results) == {
        "ring 2.2x cheaper than direct": True,
        "ring cheaper than direct, io_uring": False,
        "emulator at most 40 over direct": False,
    }
    assert bench.tables.report(results).count("MISSED") == 2


@pytest.mark.parametrize("name", ["README.md", "docs/performance.md"])
def test_filling_a_page_replaces_its_figures_and_keeps_its_prose(bench, name):
    page = (Path(__file__).parents[2] / name).read_text()
    empty = bench.page.filled(page, bench.rows.Results())
    costs = {"emulator": 3702, "ring": 3}
    lines = [line(name, 2000, cost, workload="stat_many") for name, cost in costs.items()]
    full = bench.page.filled(page, analysed(bench, '{"table": "jobs"}', *lines))
    assert "1234.00x" in full
    assert "`make bench" in empty
    assert bench.page.filled(full, bench.rows.Results()) == empty


@pytest.mark.parametrize(
    ("emulator", "gain", "met"), [(3000, "1.50x", False), (9000, "4.50x", True)]
)
def test_a_short_path_is_judged_against_the_emulator(bench, emulator, gain, met):
    costs = {"emulator": emulator, "ring": 2000}
    lines = [line(name, 2000, cost, workload="stat_many") for name, cost in costs.items()]
    verdict = analysed(bench, '{"table": "jobs"}', *lines).targets[-1]
    assert (verdict["measured"], verdict["met"]) == (gain, met)


@pytest.mark.parametrize(("filtered", "met"), [(135, True), (136, False)])
def test_a_filtered_op_is_judged_against_a_free_one(bench, filtered, met):
    lines = [line("ring", 1024, 120), '{"table": "calls-seccomp"}', line("ring", 1024, filtered)]
    target = "ring under Podman's profile at most 15 over ring"
    assert verdicts(analysed(bench, *lines)) == {target: met}


@pytest.mark.parametrize(
    ("ring", "filtered", "kept", "met"),
    [(2000, 2200, "90.0%", True), (2000, 2210, "89.5%", False), (4100, 4200, "0.0%", False)],
)
def test_a_dearer_emulator_under_a_filter_is_no_gain_kept(bench, ring, filtered, kept, met):
    lines = []
    for table, costs in {"jobs": (4000, ring), "jobs-seccomp": (9000, filtered)}.items():
        lines.append(json.dumps({"table": table}))
        for name, cost in zip(("emulator", "ring"), costs, strict=True):
            lines.append(line(name, 2000, cost, workload="read_many"))
    results = analysed(bench, *lines)
    assert (results.targets[-1]["measured"], results.targets[-1]["met"]) == (kept, met)
    assert kept in bench.summary.under_seccomp(results)


@pytest.mark.parametrize(("contained", "met"), [(2200, True), (2210, False)])
def test_a_container_is_judged_against_the_bare_overlay(bench, contained, met):
    results = analysed(
        bench,
        json.dumps({"table": "jobs-overlay"}),
        line("emulator", 2000, 4000, workload="stat_many"),
        line("ring", 2000, 2000, workload="stat_many"),
        json.dumps({"table": "jobs-container"}),
        line("ring", 2000, contained, workload="stat_many"),
    )
    assert verdicts(results) == {
        "ring 1.8x cheaper than the emulator, on overlay": True,
        "ring keeps 90% of its gain on an overlay in a container": met,
    }


def test_arm64_has_its_own_table_and_meets_no_target_for_x86_64(bench):
    lines = ['{"table": "calls-arm64"}', line("direct", 1024, 300), line("ring", 1024, 120)]
    results = analysed(bench, *lines)
    page = bench.page.filled("<!-- bench: arm64 -->\n<!-- end -->", results)
    assert "| `getuid` | 300 | 120 | 2.50x |" in " ".join(page.split())
    assert results.targets == []


def test_a_loss_is_shown_in_bold_and_an_absent_rival_is_named(bench):
    work = {"workload": "find", "title": "Find"}
    lines = [
        '{"table": "warm"}',
        line("walk", 9, 100, ours=True, **work),
        line("os.scandir", 9, 200, ours=False, **work),
        line("fd", 9, 50, ours=False, **work),
        json.dumps({"workload": "find", "contender": "scandir-rs", "absent": "not installed"}),
    ]
    results = bench.rows.Results()
    results.add("\n".join(lines), "ns")
    text = bench.summary.speed_ups(results)
    assert "**0.50x** fd, 2.00x os.scandir" in text
    assert "not installed: scandir-rs" in text


def test_the_headline_names_only_the_best_rival(bench):
    costs = {"scan": 100, "os.scandir": 300, "fd": 150}
    lines = [
        line(name, 9, cost, workload="find", ours=name == "scan") for name, cost in costs.items()
    ]
    results = bench.rows.Results()
    results.add("\n".join(['{"table": "warm"}', *lines]), "ns")
    text = bench.summary.headline(results)
    assert "1.50x fd" in text
    assert "os.scandir" not in text


def test_only_counts_over_two_percent_above_the_release_are_shown(bench):
    released = bench.compare.released()
    shares = {"ring": 1.021, "write": 1.019, "emulator": 0.5}
    lines = [
        line(name, 1024, released[f"calls getuid {name}", 1024] * share)
        for name, share in shares.items()
    ]
    counts = bench.compare.counts(analysed(bench, *lines, line("ring", 999, 1e6)))
    text = bench.compare.report(bench.compare.changes(released, counts), "then")
    assert "calls getuid ring" in text
    assert "+2.1%" in text
    assert "1 of 3 counts" in text


def test_native_orders_load_no_module(bench):
    orders = bench.script.Orders(bench.catalog.PARTS, quick=False, counting=False, driver=True)
    assert "insmod" not in bench.script.write(orders)


def test_a_foreign_module_gets_only_calls_that_never_sleep(bench):
    orders = bench.script.Orders(
        ("getuid", "statx"),
        False,
        True,
        True,
        modules=Path("built"),
        foreign_sys_batch=Path("x.ko"),
    )
    script = bench.script.write(orders)
    assert "insmod x.ko\nrunner batches getuid sys_batch" in script
    assert "statx sys_batch" not in script
    assert "sys_batch.ko" not in script
