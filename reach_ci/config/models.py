"""Decide which model is asked, at which address, with which key."""

from typing import Any

from msgspec import Struct, structs

from reach_ci.config.environment import Environment
from reach_ci.config.schema import LlmSection, ModelSection
from reach_ci.core.errors import UsageError
from reach_ci.core.text import suggest


class Provider(Struct, frozen=True):
    wire_format: str
    base_url: str
    key_variables: tuple[str, ...]


PROVIDERS = {
    "openai": Provider("chat", "https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "anthropic": Provider("anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",)),
    "deepseek": Provider("chat", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "ollama": Provider("ollama", "http://127.0.0.1:11434", ("OLLAMA_API_KEY",)),
    "azure": Provider("chat", "", ("AZURE_OPENAI_API_KEY",)),
    "gemini": Provider(
        "chat", "https://generativelanguage.googleapis.com/v1beta/openai", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
}

HOW_TO_SET_A_MODEL = "set AGENT_REACH_MODEL, as in openai/gpt-6-luna or ollama/qwen2.5:7b, and the provider's key"


class Endpoint(ModelSection, frozen=True, kw_only=True):
    """A model that is ready to be asked. `no_key_because` is set where the key was withheld from this address."""

    no_key_because: str = ""

    @property
    def label(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def url(self) -> str:
        return (self.base_url or PROVIDERS[self.provider].base_url).rstrip("/")

    @property
    def window(self) -> int | None:
        """The context size in tokens, where it is known. Ollama's is ours to set, and its default is too small."""
        return self.context_window or (16_384 if self.provider == "ollama" else None)

    @property
    def prompt_room(self) -> int | None:
        """The tokens of the window that are not set aside for the answer."""
        return self.window and self.window - min(self.max_tokens or self.window, self.window // 4)

    @property
    def key_hint(self) -> str:
        return self.no_key_because or f"Set AGENT_REACH_API_KEY or {PROVIDERS[self.provider].key_variables[0]}"

    @property
    def lacks_key(self) -> bool:
        """A server of the user's own may need none; a vendor's always does."""
        return not self.api_key and (self.provider == "azure" or not (self.base_url or self.provider == "ollama"))


def split_name(values: dict[str, Any]) -> dict[str, Any]:
    """Spell `model = "provider/name"` as two keys. Names have slashes too, as in meta-llama/Llama-3."""
    provider = values.get("provider", "").strip().lower()
    prefix, slash, name = values.get("model", "").strip().partition("/")
    repeats_provider = provider == prefix.lower() and not values.get("base_url")
    if slash and prefix.lower() in PROVIDERS and (not provider or repeats_provider):
        return values | {"provider": prefix.lower(), "model": name}
    return values | {"provider": provider} if provider else values


def overlay(lower: dict[str, Any], higher: dict[str, Any]) -> dict[str, Any]:
    """One provider's key and address must not be carried over to another."""
    higher = split_name(higher)
    if lower.get("provider") and higher.get("provider", lower["provider"]) != lower["provider"]:
        lower = {key: value for key, value in lower.items() if key in ("fallback", "timeout")}
    return lower | higher


def endpoint(section: ModelSection, environment: Environment, withheld: dict[str, str]) -> Endpoint:
    """`withheld` maps each address that may get no key to the reason."""
    values = split_name({name: getattr(section, name) for name in ModelSection.__struct_fields__})
    model = Endpoint(**values)
    if not model.provider and "/" not in model.model:
        raise UsageError(f'the model "{model.model}" names no provider; write provider/name, as in openai/gpt-6-luna')
    if model.provider not in PROVIDERS:
        provider = model.provider or model.model.partition("/")[0]
        raise UsageError(
            f'the model provider "{provider}" is unknown; {suggest(provider, PROVIDERS)} '
            "(any chat-completions server is openai/NAME with AGENT_REACH_BASE_URL)"
        )
    if not model.model:
        raise UsageError(f"the provider {model.provider} is set without a model; set llm.model")
    if not model.url.startswith(("http://", "https://")):
        raise UsageError(f"{model.label} needs an address that starts with https://; set AGENT_REACH_BASE_URL")
    if model.provider == "anthropic" and not model.workspace_id:
        model = structs.replace(model, workspace_id=environment.get("ANTHROPIC_WORKSPACE_ID") or "")
    if model.base_url in withheld:
        return structs.replace(model, api_key="", no_key_because=withheld[model.base_url])
    usual = next(filter(None, map(environment.get, PROVIDERS[model.provider].key_variables)), "")
    # A key written beside an address belongs to that address, and the vendor's own key does not.
    explicit = model.base_url or model.api_key == environment.get("AGENT_REACH_API_KEY")
    key = (model.api_key or usual) if explicit else (usual or model.api_key)
    return structs.replace(model, api_key=key.strip())


def sibling(main: ModelSection, name: str) -> ModelSection:
    """Another model given by name alone. Of the same provider, it shares the main model's address and key."""
    values = split_name({"model": name})
    if values.setdefault("provider", main.provider) == main.provider:
        values |= {
            "api_key": main.api_key,
            "base_url": main.base_url,
            "timeout": main.timeout,
            "tool_format": main.tool_format,
            "workspace_id": main.workspace_id,
        }
    return ModelSection(**values)


def chain(section: LlmSection) -> list[ModelSection]:
    """The main model, then its fallback."""
    if not (section.model or section.provider):
        return []
    if isinstance(section.fallback, ModelSection):
        return [section, section.fallback]
    return [section, sibling(section, section.fallback)] if section.fallback else [section]
