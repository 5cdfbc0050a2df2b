"""Masking of passwords and tokens, told by the name they go under or by their own shape."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runsift.settings.metadata import MetadataSettings

MASK = "***"

# Names are matched as lower-case words joined by "_", so apiKey, API-KEY and api.key are alike.
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:[a-z]*pass(?:word|wd|phrase)s?|secrets?|credentials?|authorization|cookie|webhook(?:_url)?"
    r"|(?:db|mail|smtp|user|admin|ftp|sql|mysql|redis|proxy)_(?:pass|pwd|pw)"
    r"|(?:api|access|secret|private|account|licen[cs]e|encryption|signing|auth|wandb)_?keys?(?:_id)?"
    r"|(?:api|access|auth|refresh|bearer|session|security|sas|hf|hub|huggingface|github|gh|gitlab|slack|bot"
    r"|wandb|neptune|comet|tracking|databricks|telegram)_?token)(?:_[0-9]+)?$"
)
_SECRET_GROUP = re.compile(r"(?:^|[./])(?:secrets|credentials|passwords|api_keys)[./]", re.IGNORECASE)
# pad_token and sort_key are harmless, so under these names the value has to look the part too.
_DOUBTFUL_NAME = re.compile(r"(?:^|_)(?:token|key|auth|sig|signature|pat)$")
_OPAQUE = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}")
_PASSWORD_LIKE = re.compile(r"(?=.*[0-9])(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9][^\s/<\[]{9,}")
_NOT_A_SECRET = re.compile(r"|(?i:null|none|true|false)|\?\?\?|\[\]|\{\}|\$\{[\w.:]+\}|\$[A-Z_]+|<[A-Z_]+>")
_WORD_OR_NUMBER = re.compile(r"[<\[].*|[-+.\deE]+|.{0,5}")

# In each of these the group `secret`, else the whole match, is masked. All repeats are bounded or
# anchored at the start of a word, so the time is linear in the text.
_SHAPES = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?",
    r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500}|(?![\d/])[^\s@]{1,500})@",
    r"://(?P<secret>[A-Za-z0-9_-]{20,500})@",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]+)",
    r"\b(?:Bearer|Basic) (?P<secret>(?=[\w.~+/-]{0,500}[0-9=])[\w.~+/-]{12,}=*)",
    r"\$\{oc\.env:\w{0,99}(?:API_KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD), ?"
    r"(?P<secret>(?!null)[^\s}]{1,500})",
    r"\bwandb login (?:--\w+ ){0,3}(?P<secret>[\w-]{20,})",
    r"(?<![A-Za-z0-9_-])(?:hf_[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}"
    r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}"
    r"|wandb_v1_\w{20,}|dapi[0-9a-f]{32}|[sr]k_(?:live|test)_\w{16,}"
    r"|sk-(?:(?:proj|ant|svcacct|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
)
_SHAPE_HINT = re.compile(
    r"-----B|://|hooks|Bearer|Basic|wandb[ _]|hf_|gh[pousr]_|github_|glpat|xox|A[KS]IA|AIza|dapi"
    r"|k_[lt]|sk-|eyJ|oc\.env"
)
_NAME_HINT = re.compile(r"pass|pw|secret|credential|auth|cookie|webhook|key|token|sig|pat\b")
# `name=value`, `name: value`, `"name": "value"`, `--name value`, `"--name", "value"`, and rows of tables.
_NAME = re.compile(
    r"""(?<![\w.-])(?:--(?P<option>\w[\w.-]{0,99})(?:=|["'], ?|[ \t]+(?![-\s]))"""
    r"""|(?P<name>(?:(?i:api|access|secret) )?\w[\w.-]{0,99}+)(?:\\?["']\]?)?"""
    r"""(?:[ \t]{0,80}+[=:]| \.{3,99}+ | {1,80}+[|│] )[ \t]{0,80})"""
)
_VALUE = re.compile(
    r"""(?:(?:Bearer|Basic|Token) )?(?:"(?P<a>(?:[^"\\\n]|\\.){0,5000})"|'(?P<b>[^'\n]{0,5000})'"""
    r"""|\\"(?P<d>[^"\\\n]{0,5000})\\"|["']?(?P<c>\$\{[^\s}]{0,200}\}|[^\s"']{1,5000}))"""
)
_NEXT_FIELD = re.compile(r"[&;,]\w{1,99}[=:]|[,;)\]}]{1,9}$")


def mask_text(text: str, settings: MetadataSettings | None = None) -> str:
    """Mask the secrets in a value, an override, a command line or a log message."""
    keys = settings.secret_keys if settings else ()
    for pattern in settings.secret_values if settings else ():
        text = re.sub(pattern, MASK, text)
    if _SHAPE_HINT.search(text):
        for shape in _SHAPES:
            text = re.sub(shape, _mask_match, text)
    return _mask_assignments(text, keys) if keys or _NAME_HINT.search(text.lower()) else text


def mask_params(params: Mapping[str, Any], settings: MetadataSettings | None = None) -> dict[str, Any]:
    """A masked copy of a config, flat or nested. A list of text may be a command line."""
    keys = settings.secret_keys if settings else ()

    def masked(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            # W&B wraps each setting as {"value": ...}.
            return {k: masked(key if k == "value" else f"{key}.{k}", item) for k, item in value.items()}
        if isinstance(value, list | tuple):
            return [
                masked(str(before) if _is_option(before) and not _is_option(item) else key, item)
                for before, item in zip([None, *value], value, strict=False)
            ]
        if _is_secret(key, str(value), keys):
            return MASK
        return mask_text(value, settings) if isinstance(value, str) else value

    return {key: masked(str(key), value) for key, value in params.items()}


def _is_option(word: Any) -> bool:
    return isinstance(word, str) and word.startswith("--") and "=" not in word


def _mask_match(match: re.Match[str]) -> str:
    if "secret" not in match.re.groupindex:
        return MASK
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _mask_assignments(text: str, keys: Sequence[str]) -> str:
    pieces, done = [], 0
    for named in _NAME.finditer(text):
        name = named["option"] or named["name"]
        if named.start() < done or not (keys or _NAME_HINT.search(name.lower())):
            continue
        if not (value := _VALUE.match(text, named.end())):
            continue
        start, end = value.span(value.lastgroup or 0)
        if value["c"] and not value["c"].startswith("${") and (stop := _NEXT_FIELD.search(text, start, end)):
            end = stop.start()
        # "Unexpected token: identifier" is prose.
        prose = (
            name.lower() == "token" and "=" not in named[0] and named["name"] and text[start:end].isalpha()
        )
        if not prose and _is_secret(name, text[start:end], keys):
            pieces += [text[done:start], MASK]
            done = end
    return "".join(pieces) + text[done:]


def _is_secret(name: str, value: str, patterns: Sequence[str]) -> bool:
    if _NOT_A_SECRET.fullmatch(value):
        return False
    if patterns:
        full = name.lower().lstrip("-")
        if any(fnmatchcase(n, p.lower()) for p in patterns for n in (full, full.rpartition(".")[2])):
            return True
    words = _words(name)
    if _SECRET_NAME.search(words) or _SECRET_GROUP.search(name):
        return True
    if name.lower().lstrip("-").rpartition(".")[2] == "token":
        return not _WORD_OR_NUMBER.fullmatch(value)
    if (words == "pwd" or words.endswith("_token")) and _PASSWORD_LIKE.fullmatch(value):
        return True
    return bool(_DOUBTFUL_NAME.search(words)) and any(
        not run.isalpha() and not run.isdigit() for run in _OPAQUE.findall(value)
    )


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name[-200:]).lower()).strip("_")
