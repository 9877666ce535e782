"""Credentials that can be recognised by their shape alone."""

from typing import NamedTuple


class TokenFormat(NamedTuple):
    """A token starts a word with one of `prefixes` and goes on as the pattern `rest`.

    It has at least 20 characters, all of them letters, digits or one of `_-.+/=`.
    """

    name: str
    prefixes: tuple[str, ...]
    rest: str


_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-f]"
_URL_SAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/=]"
_GITLAB_KINDS = ("pat", "dt", "rt", "rtr", "ptt", "cbt", "ft", "imt", "agent", "oas", "soat", "ffct", "wt")

# Where two formats share a prefix, the narrower one comes first.
TOKEN_FORMATS = (
    TokenFormat("AWS access key", ("AKIA", "ASIA", "ABIA", "ACCA"), "[A-Z0-9]{16}"),
    TokenFormat("Amazon Bedrock key", ("ABSK",), f"{_BASE64}{{109,}}+"),
    TokenFormat("Alibaba Cloud access key", ("LTAI",), f"{_ALNUM}{{16,20}}"),
    TokenFormat("Azure storage key", ("AccountKey=",), f"{_BASE64}{{88}}"),
    TokenFormat("Google API key", ("AIza",), f"{_URL_SAFE}{{35}}"),
    TokenFormat("Google OAuth client secret", ("GOCSPX-",), f"{_URL_SAFE}{{28}}"),
    TokenFormat("Google OAuth access token", ("ya29.",), rf"(?:[a-z]\.)?{_URL_SAFE}{{50,}}+"),
    TokenFormat("DigitalOcean token", ("dop_v1_", "doo_v1_", "dor_v1_"), f"{_HEX}{{64}}"),
    TokenFormat("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), f"{_ALNUM}{{36,255}}"),
    TokenFormat("GitHub fine-grained token", ("github_pat_",), "[A-Za-z0-9_]{60,255}"),
    TokenFormat(
        "GitLab token",
        (*(f"gl{kind}-" for kind in _GITLAB_KINDS), "GR1348941"),
        rf"{_URL_SAFE}{{20,}}+(?:\.[0-9a-z]{{2,9}}){{0,2}}",
    ),
    TokenFormat("Atlassian API token", ("ATATT3",), "[A-Za-z0-9_=-]{100,}+"),
    TokenFormat("npm token", ("npm_",), f"{_ALNUM}{{36}}"),
    TokenFormat("PyPI token", ("pypi-AgE",), f"{_URL_SAFE}{{50,}}+"),
    TokenFormat("RubyGems key", ("rubygems_",), f"{_HEX}{{48}}"),
    TokenFormat("Docker Hub token", ("dckr_pat_", "dckr_oat_"), f"{_URL_SAFE}{{27,64}}"),
    TokenFormat("Anthropic API key", ("sk-ant-",), f"{_URL_SAFE}{{32,}}+"),
    TokenFormat("OpenRouter API key", ("sk-or-v1-",), f"{_HEX}{{64}}"),
    TokenFormat("OpenAI API key", ("sk-proj-", "sk-svcacct-", "sk-admin-"), f"{_URL_SAFE}{{32,}}+"),
    TokenFormat("OpenAI or DeepSeek API key", ("sk-",), f"{_ALNUM}{{32,64}}"),
    TokenFormat("Hugging Face token", ("hf_",), f"{_ALNUM}{{34,40}}"),
    TokenFormat("Groq API key", ("gsk_",), f"{_ALNUM}{{52}}"),
    TokenFormat("xAI API key", ("xai-",), f"{_ALNUM}{{80}}"),
    TokenFormat("Perplexity API key", ("pplx-",), f"{_ALNUM}{{48}}"),
    TokenFormat("Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"), r"\d[A-Za-z0-9-]{20,250}"),
    TokenFormat("Slack webhook", ("hooks.slack.com/",), "(?:services|workflows|triggers)/[A-Za-z0-9/]{30,120}"),
    TokenFormat(
        "Discord webhook",
        ("discord.com/api/webhooks/", "discordapp.com/api/webhooks/"),
        rf"\d{{17,20}}/{_URL_SAFE}{{60,80}}",
    ),
    TokenFormat("Stripe live key", ("sk_live_", "rk_live_"), f"{_ALNUM}{{20,250}}"),
    TokenFormat("Stripe webhook secret", ("whsec_",), f"{_BASE64}{{32,88}}"),
    TokenFormat("Square token", ("sq0atp-", "sq0csp-"), f"{_URL_SAFE}{{22,43}}"),
    TokenFormat("Shopify token", ("shpat_", "shpca_", "shppa_", "shpss_"), "[0-9a-fA-F]{32}"),
    TokenFormat("SendGrid API key", ("SG.",), rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}"),
    TokenFormat("Brevo API key", ("xkeysib-",), f"{_HEX}{{64}}-{_ALNUM}{{16}}"),
    TokenFormat("Twilio API key", ("SK",), f"{_HEX}{{32}}"),
    TokenFormat("Vault token", ("hvs.", "hvb."), f"{_URL_SAFE}{{24,}}+"),
    TokenFormat(
        "Doppler token", ("dp.pt.", "dp.sa.", "dp.ct.", "dp.st."), rf"(?:[a-z0-9_-]{{2,35}}\.)?{_ALNUM}{{40,44}}"
    ),
    TokenFormat("1Password service account token", ("ops_eyJ",), f"{_BASE64}{{200,}}+"),
    TokenFormat("Artifactory key", ("AKCp",), f"{_ALNUM}{{69}}"),
    TokenFormat("Pulumi token", ("pul-",), f"{_HEX}{{40}}"),
    TokenFormat("Databricks token", ("dapi",), f"{_HEX}{{32}}"),
    TokenFormat("Grafana token", ("glsa_",), f"{_ALNUM}{{32}}_{_HEX}{{8}}"),
    TokenFormat("Grafana Cloud token", ("glc_eyJ",), f"{_BASE64}{{32,}}+"),
    TokenFormat("New Relic key", ("NRAK-",), "[A-Z0-9]{27}"),
    TokenFormat("Sentry token", ("sntrys_", "sntryu_"), "[A-Za-z0-9+/=_]{64,}+"),
    TokenFormat("Postman API key", ("PMAK-",), f"{_HEX}{{24}}-{_HEX}{{34}}"),
    TokenFormat("Linear API key", ("lin_api_",), f"{_ALNUM}{{40}}"),
    TokenFormat("PlanetScale token", ("pscale_tkn_", "pscale_pw_"), f"{_URL_SAFE}{{32,64}}"),
    TokenFormat("Tailscale key", ("tskey-",), f"[a-z]{{3,8}}-{_ALNUM}{{8,20}}-{_ALNUM}{{20,64}}"),
    TokenFormat("age secret key", ("AGE-SECRET-KEY-1",), "[A-Z0-9]{58}"),
    TokenFormat("JSON Web Token", ("eyJ",), rf"{_URL_SAFE}{{10,400}}+\.eyJ{_URL_SAFE}{{10,}}+\.{_URL_SAFE}{{20,}}+"),
)
