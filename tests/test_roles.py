import pytest

from runsift.roles import direction, is_unknown, metric_role, role, with_directions
from runsift.settings.metrics import MetricSettings

KINDS = {
    "loss": "ValLoss train/dice_loss val_RMSE eval_wer Metrics/fid50k_full val/perplexity valloss loss_iou "
    "stream.ERA5.loss_mse.loss_t_850 loss.physical.ERA5.mse.2t neg_log_likelihood "
    "top1_error brier_score",
    "score": "metrics/mAP50-95(B) val_acc accuracy/top1 eval_rougeL rollout/ep_rew_mean PSNR "
    "mIoU ValSpearman f1",
    "gradient": "train/grad_norm grad_2.0_norm_total gradNorm",
    "neutral": "lr-AdamW loss_scale eval_runtime val/loss_best hp_metric system/gpu.0.memory epoch "
    "weight_norm eval_samples_per_second stream.ERA5.stddev_avg Loss/G/loss.std Loss/G/loss.num "
    "loss_weight train/explained_variance what",
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_are_told_by_name(kind):
    assert [name for name in KINDS[kind].split() if role(name, MetricSettings()).kind != kind] == []


def test_splits_and_moving_targets():
    names = ("TrainLoss", "train/eval_loss", "test/acc", "interval_loss", "Loss/G/loss", "cross_entropy_loss")
    roles = [role(name, MetricSettings()) for name in names]
    assert [found.split for found in roles] == ["train", "valid", "test", None, None, None]
    assert [found.moving_target for found in roles] == [False, False, False, False, True, False]


def test_settings_win_and_an_unknown_shard_metric_is_a_loss():
    settings = MetricSettings(
        higher_is_better=["skill*"], neutral=["aux[0]_loss"], lower_is_better=["d_loss"]
    )
    assert role("skill_3", settings).kind == "score"
    assert role("aux[0]_loss", settings).kind == "neutral"
    assert not role("d_loss", settings).moving_target
    assert [metric_role(name, settings).kind for name in ("what", "acc")] == ["loss", "score"]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("score", "csi fss crps_skill_score cosine_similarity explained_variance log_prob"),
        ("loss", "energy_score variogram_score crps_score abs_bias neg_log_prob similarity_loss"),
        ("neutral", "bias spread spread_skill_ratio coverage"),
    ],
)
def test_forecast_metrics_are_not_judged_the_wrong_way_round(kind, names):
    assert {metric_role(name, MetricSettings()).kind for name in names.split()} == {kind}


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("higher", "correct is_correct em EM pass@1 pass_at_10 bertscore BERTScore_F1 win acc_norm cosine"),
        ("lower", "incorrect not_correct false_negative_rate cosine_distance toxicity_score 1_minus_ssim kl"),
        (None, "what confidence entropy margin bias forward_pass_time correct_answer"),
    ],
)
def test_a_direction_is_given_only_where_the_name_tells(expected, names):
    assert {name: direction(name, MetricSettings()) for name in names.split()} == dict.fromkeys(
        names.split(), expected
    )


def test_a_tools_word_comes_after_the_settings_and_before_the_name():
    said = {"mine": "higher", "error": "higher", "a[0]": "lower"}
    settings = with_directions(MetricSettings(lower_is_better=["mi*"]), said)
    assert [direction(name, settings) for name in (*said, "a0")] == ["lower", "higher", "lower", None]
    assert [is_unknown(name, settings) for name in ("a0", "bias", "error")] == [True, False, False]
