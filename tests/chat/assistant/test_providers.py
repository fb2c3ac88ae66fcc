import socket
import time
from base64 import b64encode
from hashlib import sha256

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError

from ocimon.chat.assistant import Assistant
from ocimon.chat.model.client import ModelClient
from ocimon.chat.model.messages import ChatMessage, ModelError, ModelRequest
from ocimon.chat.model.providers import ModelSettings, choose_provider
from ocimon.core.errors import OcimonError
from tests.stand_ins.model import calls, fails, raw, says
from tests.stand_ins.oci import TOKYO, OciStandIn, Vm, keys

QUESTION = "Which instances are over 80% CPU?"
LOOKUP = calls("get_metrics", metric_type="cpu", filter="gt", threshold=80)
OPENAIS_OWN = {
    "OPENAI_API_KEY": "sk-proj-secret",
    "OPENAI_ADMIN_KEY": "sk-admin-secret",
    "OPENAI_ORG_ID": "org-secret",
    "OPENAI_PROJECT_ID": "proj-secret",
    "OPENAI_CUSTOM_HEADERS": "X-Team: team-secret\nAuthorization: Bearer custom-secret",
}


def unused(*_):
    raise AssertionError("This identity must not be used.")


@pytest.fixture
def provider_for(monkeypatch):
    def provider_for(variables, entra_tokens=unused, oci_signer=unused):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return choose_provider(ModelSettings.load(), entra_tokens, oci_signer)

    return provider_for


@pytest.fixture
def sent_with(provider_for, layer, model):
    def sent_with(variables, **identities):
        model.will(LOOKUP)
        answer = Assistant(layer, provider=provider_for(variables, **identities)).ask(QUESTION)
        assert (answer.answered_by, answer.notice, answer.results[0].total) == ("model", "", 2)
        return model.requests[-1]

    return sent_with


@pytest.mark.parametrize(
    ("variables", "kind", "url", "api"),
    [
        ({"OPENAI_API_KEY": "k"}, "openai", "https://api.openai.com/v1", "responses"),
        ({"OPENAI_BASE_URL": "https://eu.api.openai.com/v1"}, "openai", None, "responses"),
        ({"OPENAI_BASE_URL": "https://api.openai.com.example.com/v1"}, "compatible", None, "chat"),
        ({"OPENAI_BASE_URL": "https://r.openai.azure.com/openai/v1/"}, "azure", None, "responses"),
        (
            {"AZURE_OPENAI_ENDPOINT": "https://r.test/openai/v1/"},
            "azure",
            "https://r.test/openai/v1",
            "responses",
        ),
        (
            {"AZURE_OPENAI_ENDPOINT": "https://r.test/openai"},
            "azure",
            "https://r.test/openai/v1",
            "responses",
        ),
        (
            {"OCIMON_GENAI_REGION": "AP-Osaka-1", "OPENAI_API_KEY": "k"},
            "oci",
            "https://inference.generativeai.ap-osaka-1.oci.oraclecloud.com/openai/v1",
            "responses",
        ),
        (
            {"OCIMON_GENAI_REGION": "uk-gov-london-1"},
            "oci",
            "https://inference.generativeai.uk-gov-london-1.oci.oraclegovcloud.uk/openai/v1",
            "responses",
        ),
        (
            {"OCIMON_GENAI_REGION": "eu-frankfurt-2"},
            "oci",
            "https://inference.generativeai.eu-frankfurt-2.oci.oraclecloud.eu/openai/v1",
            "responses",
        ),
        ({"OPENAI_BASE_URL": "https://ai.us-luke-1.oci.oraclegovcloud.com/v1"}, "oci", None, "responses"),
        ({"OPENAI_BASE_URL": "https://ai.ap-chiyoda-1.oci.oraclecloud8.com/v1"}, "oci", None, "responses"),
        ({"OPENAI_BASE_URL": "https://ai.oci.oraclecloud99.com/v1"}, "compatible", None, "chat"),
    ],
)
def test_the_environment_chooses_the_provider(provider_for, variables, kind, url, api):
    provider = provider_for(variables)
    assert (provider.kind, provider.url, provider.api) == (kind, url or variables["OPENAI_BASE_URL"], api)


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"AZURE_OPENAI_API_KEY": "secret"}, "AZURE_OPENAI_ENDPOINT"),
        ({"OPENAI_BASE_URL": "localhost:11434"}, "OPENAI_BASE_URL"),
        ({"OPENAI_API_KEY": "secret\u3042"}, "OPENAI_API_KEY"),
        ({"OCIMON_CALLS": "sometimes"}, "OCIMON_CALLS"),
    ],
)
def test_a_bad_setting_is_named(provider_for, variables, named):
    with pytest.raises(OcimonError, match=named) as raised:
        provider_for(variables)
    assert "secret" not in str(raised.value)


def test_the_model_can_be_turned_off(connect, model):
    assistant = connect(OCIMON_PROVIDER="OFF")
    assert assistant.ask(QUESTION).answered_by == "built-in"
    assert (assistant.has_model, assistant.check().status, model.requests) == (False, "ok", [])


def test_openai(sent_with, model):
    request = sent_with(OPENAIS_OWN | {"OCIMON_PROVIDER": "openai", "OPENAI_BASE_URL": model.url})
    body = request.body
    assert (request.path, request.headers["authorization"]) == ("/v1/responses", "Bearer sk-proj-secret")
    assert request.headers["openai-organization"] == "org-secret"
    assert (body["model"], body["store"], body["reasoning"]) == ("gpt-6-luna", False, {"effort": "low"})
    assert "temperature" not in body
    assert {tool["strict"] for tool in body["tools"]} == {False}


def test_azure_by_key(sent_with, model):
    azure = {"AZURE_OPENAI_ENDPOINT": model.origin, "AZURE_OPENAI_API_KEY": "azure", "OCIMON_MODEL": "mine"}
    request = sent_with(OPENAIS_OWN | azure | {"OPENAI_API_KEY": "sk-old-secret"})
    assert (request.path, request.headers["authorization"]) == ("/openai/v1/responses", "Bearer azure")
    assert request.body["model"] == "mine"
    assert "secret" not in str(request.headers)


def test_azure_by_entra_id(sent_with, model):
    variables = OPENAIS_OWN | {"AZURE_OPENAI_ENDPOINT": model.origin, "OPENAI_API_KEY": "sk-old-secret"}
    request = sent_with(variables, entra_tokens=lambda scope: lambda: f"for-{scope}")
    assert request.headers["authorization"] == "Bearer for-https://ai.azure.com/.default"
    assert "secret" not in str(request.headers)


def test_a_missing_identity_is_explained(provider_for, layer, model):
    def no_token():
        raise OcimonError("Entra ID gave no token.", "Sign in.")

    provider = provider_for({"AZURE_OPENAI_ENDPOINT": model.origin}, entra_tokens=lambda scope: no_token)
    answer = Assistant(layer, provider=provider).ask(QUESTION)
    assert (answer.notice, answer.answered_by) == ("Entra ID gave no token. Sign in.", "built-in")
    assert model.requests == []


def test_a_certificate_that_stops_entra_id_is_named(model, monkeypatch):
    class Intercepted:
        def get_token(self, *_, **__):
            raise ClientAuthenticationError(
                "No token.\nEnvironmentCredential: [SSL: CERTIFICATE_VERIFY_FAILED]"
            )

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", Intercepted)
    provider = choose_provider(ModelSettings(AZURE_OPENAI_ENDPOINT=model.origin))
    with pytest.raises(OcimonError, match=r"not trusted.*REQUESTS_CA_BUNDLE"):
        provider.sign("POST", model.url, {}, b"")


def test_oci_by_key(sent_with, model):
    oci = {"OCIMON_GENAI_API_KEY": "sk-oci", "OCIMON_GENAI_PROJECT": "project", "OPENAI_BASE_URL": model.url}
    headers = sent_with(OPENAIS_OWN | oci | {"OCIMON_PROVIDER": "oci"}).headers
    assert (headers["authorization"], headers["openai-project"]) == ("Bearer sk-oci", "project")
    assert headers["accept-encoding"] == "gzip, deflate"
    assert "secret" not in str(headers)


def test_oci_by_identity_signs_what_is_sent(sent_with, model):
    signed = []

    def sign(method, url, headers, body):
        signed.append((method, url, body))
        return {**headers, "authorization": "Signature x"}

    oci = {"OCIMON_PROVIDER": "oci", "OCIMON_GENAI_COMPARTMENT": "box", "OPENAI_BASE_URL": model.url}
    request = sent_with(OPENAIS_OWN | oci, oci_signer=lambda: sign)
    assert signed == [("POST", f"{model.url}/responses", request.content)]
    assert (request.headers["authorization"], request.headers["opc-compartment-id"]) == ("Signature x", "box")
    assert "secret" not in str(request.headers)


def test_oci_by_the_api_key_profile_in_use(connect, model):
    model.will(LOOKUP)
    with OciStandIn([Vm("web-01")]) as oci:
        assert connect(OCIMON_PROVIDER="oci", **oci.environment).ask(QUESTION).notice == ""
    [request] = model.requests
    assert request.headers["authorization"].startswith("Signature ")
    assert request.headers["x-content-sha256"] == b64encode(sha256(request.content).digest()).decode()


def test_a_compatible_server_gets_its_own_key_or_none(sent_with, model):
    others = {"AZURE_OPENAI_API_KEY": "azure-secret", "OCIMON_GENAI_API_KEY": "oci-secret"}
    request = sent_with(OPENAIS_OWN | others | model.environment)
    assert request.path == "/v1/chat/completions"
    assert "authorization" not in request.headers
    assert "secret" not in str(request.headers)
    assert sent_with({"OPENAI_API_KEY": "its-own"}).headers["authorization"] == "Bearer its-own"


BLOCKED = {"code": "ResponsibleAIPolicyViolation"} | {
    "content_filter_result": {"hate": {"filtered": False}, "jailbreak": {"filtered": True}}
}
SOON = {"retry-after-ms": "1"}


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (fails(401, "Incorrect API key provided: its-own"), "credentials were refused"),
        (fails(404, "No such model."), "OCIMON_MODEL"),
        (fails(429, code="insufficient_quota", headers=SOON), "out of quota"),
        (fails(429, code="429", headers={"Retry-After": "86400"}), "rate limit"),
        (fails(429, headers={"Retry-After": "100"}), "rate limit"),
        (fails(503, "Overloaded for sk-abc123.", headers=SOON), "(HTTP 503): Overloaded for …"),
        (
            fails(400, code="content_filter", param="prompt", innererror=BLOCKED),
            "(jailbreak) blocked the question",
        ),
        (fails(400, "Too long.", type="exceed_context_size_error"), "context"),
        (fails(200, "Upstream fell over."), "Upstream fell over."),
        (raw('[{"error": {"message": "Bad signature."}}]', status=400), "Bad signature."),
        (raw("<html>Sign in</html>", "text/html"), "not a model's reply"),
        (raw("data: {oops\n\n", "text/event-stream"), "not a model's reply"),
        (raw("", "text/event-stream"), "broke off"),
        (raw("{}"), "broke off"),
        (LOOKUP.but(finish="length"), "cut off"),
        (LOOKUP.but(finish="content_filter"), "blocked the answer"),
    ],
)
def test_when_the_model_fails_the_built_in_reader_answers(assistant, model, failure, words):
    model.default = failure
    answer = assistant.ask(QUESTION)
    assert (answer.answered_by, answer.results[0].total) == ("built-in", 2)
    assert words in answer.notice
    assert "its-own" not in answer.model_dump_json()


def test_a_key_that_the_server_quotes_is_not_repeated(connect, model):
    model.default = fails(400, "The key a-long-secret is not valid.")
    answer = connect(OPENAI_API_KEY="a-long-secret").ask(QUESTION)
    assert "is not valid" in answer.notice
    assert "secret" not in answer.model_dump_json()


def test_a_redirect_is_not_followed(connect, model):
    model.default = raw("", status=307, Location=f"{model.origin}/elsewhere")
    assert "307" in connect(OPENAI_API_KEY="its-own").ask(QUESTION).notice
    assert len(model.requests) == 1


def test_a_silent_model_is_given_up_on(connect, model):
    model.will(LOOKUP.but(delay=600))
    answer = connect(OCIMON_MODEL_TIMEOUT="0.2").ask(QUESTION)
    assert "within 0.2 seconds" in answer.notice
    assert answer.results[0].total == 2


def test_an_unreachable_model_is_named(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assistant = connect(OPENAI_BASE_URL=f"http://user:secret@127.0.0.1:{closed.getsockname()[1]}/v1")
        notice = assistant.ask(QUESTION).notice
    assert "unreachable" in notice
    assert "127.0.0.1" in assistant.destination
    assert "secret" not in notice + assistant.destination


def test_a_passing_fault_is_retried(assistant, model):
    model.will(fails(500, headers=SOON), LOOKUP)
    assert assistant.ask(QUESTION).answered_by == "model"


def test_a_refusal_that_names_reasoning_effort_is_met_once(connect, model):
    refusal = fails(400, "Function tools with reasoning_effort are not supported.", param="reasoning_effort")
    model.default = lambda request: LOOKUP if request.body.get("reasoning_effort") == "none" else refusal
    assistant = connect()
    assert [len(assistant.ask(QUESTION).exchanges) for _ in range(2)] == [2, 1]
    model.default = refusal
    assert "reasoning_effort" in assistant.ask(QUESTION).notice


def test_options_that_a_server_refuses_are_dropped_but_never_store(connect, model):
    model.will(fails(400, "Unsupported parameter: 'reasoning.effort'."), LOOKUP)
    model.default = fails(400, "Unsupported parameter: 'store'.", param="store")
    assistant = connect(OCIMON_MODEL_API="responses")
    assert [assistant.ask(QUESTION).answered_by for _ in range(2)] == ["model", "built-in"]
    assert [("reasoning" in r.body, r.body["store"]) for r in model.requests] == [
        (True, False),
        (False, False),
        (False, False),
    ]


def test_the_check_makes_a_request(assistant, model):
    model.will(says("OK"), fails(400, "This model does not support tools."), fails(403))
    assert [assistant.check().status for _ in range(3)] == ["ok", "warning", "failed"]


def greet(client):
    return client.send(ModelRequest([ChatMessage("user", "Hello")]), []).text


@pytest.mark.parametrize(
    ("kind", "may_ignore", "choice"),
    [
        ("openai", False, "required"),
        ("azure", False, "required"),
        ("oci", True, None),
        ("compatible", True, None),
    ],
)
def test_a_call_is_required_only_where_that_is_honoured(provider_for, model, kind, may_ignore, choice):
    provider = provider_for(model.environment | {"OCIMON_PROVIDER": kind, "OPENAI_API_KEY": "its-own"})
    model.will(LOOKUP)
    ModelClient(provider).send(ModelRequest([ChatMessage("user", "Hi")], [{"name": "a"}], must_call=True), [])
    assert (provider.profile.may_ignore_tools, model.requests[0].body.get("tool_choice")) == (
        may_ignore,
        choice,
    )


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("openai", {"max_completion_tokens", "store"}),
        ("azure", {"max_completion_tokens", "store"}),
        ("oci", {"max_tokens"}),
        ("compatible", {"max_tokens", "chat_template_kwargs"}),
    ],
)
def test_each_server_gets_its_own_options(provider_for, model, kind, options):
    variables = {"OCIMON_PROVIDER": kind, "OPENAI_API_KEY": "its-own", "OCIMON_MODEL_API": "chat"}
    model.will(says("Fine."))
    client = ModelClient(provider_for(model.environment | variables))
    client.send(ModelRequest([ChatMessage("user", "Hi")], small=True), [])
    common = {"model", "messages", "stream", "stream_options", "temperature", "reasoning_effort"}
    assert model.requests[0].body.keys() == common | options


@pytest.mark.parametrize(
    ("variables", "line"),
    [
        ({}, "Allow group ocimon to {} in tenancy"),
        (
            {"OCI_CLI_AUTH": "resource_principal", "OCIMON_GENAI_COMPARTMENT": "ocid1.compartment.oc1..a"},
            "Allow dynamic-group ocimon to {} in compartment id ocid1.compartment.oc1..a",
        ),
        (
            {"OCIMON_GENAI_API_KEY": "its-own"},
            "Allow any-user to {} in tenancy where all {{request.principal.type = 'generativeaiapikey'}}",
        ),
    ],
)
def test_a_404_from_oci_prints_the_policy(provider_for, model, variables, line):
    variables = model.environment | variables | {"OCIMON_PROVIDER": "oci"}
    model.will(fails(404, "Authorization failed or requested resource not found."))
    with pytest.raises(ModelError, match="policy is probably missing") as raised:
        greet(ModelClient(provider_for(variables, oci_signer=lambda: lambda *_: {})))
    for grant in ("manage generative-ai-response", "use generative-ai-family"):
        assert line.format(grant) in raised.value.remedy


@pytest.mark.parametrize("kind", ["oci", "azure"])
def test_a_401_renews_the_identity_once(provider_for, model, kind):
    numbers = iter("123")

    def oci_signer():
        headers = {"Authorization": f"Signature {next(numbers)}"}
        return lambda *_: headers

    def entra_tokens(_):
        token = next(numbers)
        return lambda: token

    client = ModelClient(
        provider_for(model.environment | {"OCIMON_PROVIDER": kind}, entra_tokens, oci_signer)
    )
    model.will(fails(401), says("Fine."), fails(401), fails(401))
    assert greet(client) == "Fine."
    with pytest.raises(ModelError, match="credentials were refused"):
        greet(client)
    assert [request.headers["authorization"][-1] for request in model.requests] == list("1223")


def test_a_refused_key_is_not_tried_again(provider_for, model):
    model.default = fails(401)
    provider = provider_for({"AZURE_OPENAI_ENDPOINT": model.origin, "AZURE_OPENAI_API_KEY": "azure"})
    with pytest.raises(ModelError, match="credentials were refused"):
        greet(ModelClient(provider))
    assert len(model.requests) == 1


def test_a_resource_principal_s_token_is_renewed_before_it_expires(model, tmp_path, monkeypatch):
    tokens, path = [keys.token(lasts=30), keys.token()], tmp_path / "rpst"
    model.default = says("Fine.")
    with OciStandIn([]) as oci:
        principal = {"VERSION": "2.2", "REGION": TOKYO, "RPST": path, "PRIVATE_PEM": oci.folder / "key.pem"}
        variables = {f"OCI_RESOURCE_PRINCIPAL_{name}": str(value) for name, value in principal.items()}
        variables |= {"OCIMON_PROVIDER": "oci", "OCI_CLI_AUTH": "resource_principal"}
        for name, value in (oci.environment | model.environment | variables).items():
            monkeypatch.setenv(name, value)
        client = ModelClient(choose_provider(ModelSettings.load()))
        for token in tokens:
            path.write_text(token)
            greet(client)
            assert f'keyId="ST${token}"' in model.requests[-1].headers["authorization"]


def test_an_entra_token_is_renewed_before_it_expires(model, monkeypatch):
    tokens = [AccessToken("old", int(time.time()) + 30), AccessToken("new", int(time.time()) + 3600)]

    class Credential:
        def get_token(self, *_, **__):
            return tokens.pop(0)

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", Credential)
    provider = choose_provider(ModelSettings(AZURE_OPENAI_ENDPOINT=model.origin))
    signed = [provider.sign("POST", model.url, {}, b"")["Authorization"] for _ in range(3)]
    assert signed == ["Bearer old", "Bearer new", "Bearer new"]
