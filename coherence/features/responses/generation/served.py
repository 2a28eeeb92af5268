"""A chat model behind a server, which writes the next turn."""

from coherence.backends.server_model import ServedChat
from coherence.backends.transcripts import next_speaker, reply_prompt
from coherence.features.responses.generation.records import (
    GenerateCase,
    GeneratedReply,
    GenerateSettings,
)
from coherence.records.errors import InputError

_REQUEST = "Write the next turn of this dialogue. Reply with that speaker's words alone.\n\n"


class ServedGenerator:
    def __init__(self, model: str, settings: GenerateSettings) -> None:
        if settings.decoding == "beam":
            raise InputError("A server offers no beam search. Set decoding to greedy or sampling.")
        self._settings = settings
        self._samples = settings.decoding == "sampling"
        sampling = settings.model_dump(include={"temperature", "top_p"}) if self._samples else {}
        self.served = ServedChat(model, **sampling)

    def __call__(self, case: GenerateCase, seed: int) -> GeneratedReply:
        settings, speaker = self._settings, next_speaker(case.context, case.speaker)
        prompt = _REQUEST + reply_prompt(case.context, speaker=speaker)[0]
        reply = self.served.chat(prompt, settings.max_new_tokens, seed if self._samples else None)
        return GeneratedReply(
            text=reply.usable().text.removeprefix(f"{speaker}:").strip(), prompt=prompt
        )
