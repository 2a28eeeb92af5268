"""GRU and LSTM encoder-decoders with attention, as a Hugging Face architecture.

So they are saved, loaded, scored and decoded by the same code as any other generator.
"""

from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput

_CELLS = {"gru": nn.GRU, "lstm": nn.LSTM}


class RecurrentConfig(transformers.PreTrainedConfig):  # type: ignore[misc]
    """The sizes and the kind of cell of a recurrent encoder-decoder."""

    model_type = "coherence-recurrent"

    cell: str = "gru"
    vocab_size: int = 2000
    hidden_size: int = 128
    num_hidden_layers: int = 1
    dropout: float = 0.0
    is_encoder_decoder: bool = True
    use_cache: bool = False


def _stack(config: RecurrentConfig) -> Any:
    width, layers = config.hidden_size, config.num_hidden_layers
    between = config.dropout if layers > 1 else 0.0
    return _CELLS[config.cell](width, width, layers, batch_first=True, dropout=between)


class _Encoder(nn.Module):
    """It reads from left to right, so padding on the right changes no token's state."""

    main_input_name = "input_ids"

    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(config.vocab_size, config.hidden_size)
        nn.init.normal_(self.words.weight, std=config.hidden_size**-0.5)
        self.dropout = nn.Dropout(config.dropout)
        self.stack = _stack(config)

    def embed(self, ids: Tensor) -> Any:
        return self.dropout(self.words(ids) * self.words.embedding_dim**0.5)

    def forward(self, input_ids: Tensor, **_unused: Any) -> Any:
        return BaseModelOutput(last_hidden_state=self.stack(self.embed(input_ids))[0])


class RecurrentForConditionalGeneration(
    transformers.PreTrainedModel,  # type: ignore[misc]
    transformers.GenerationMixin,  # type: ignore[misc]
):
    """A recurrent encoder-decoder with attention.

    The decoder starts from the context's last state, and attends to all of its states at each step.
    The encoder, the decoder and the output layer share one table of words.
    """

    config_class = RecurrentConfig

    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = _Encoder(config)
        self.bridge = nn.Linear(width, width * config.num_hidden_layers)
        self.decoder = _stack(config)
        self.query = nn.Linear(width, width, bias=False)
        self.blend = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        """torch's own starting weights suit recurrent layers better than transformers' do."""

    def get_encoder(self) -> _Encoder:
        """Return the encoder, which transformers runs once before it generates."""
        return self.encoder

    def forward(
        self,
        input_ids: Any = None,
        attention_mask: Any = None,
        decoder_input_ids: Any = None,
        encoder_outputs: Any = None,
        logits_to_keep: int = 0,
        **_unused: Any,
    ) -> Any:
        """Return the logits of the next token at each position of the decoder."""
        states = (encoder_outputs or self.encoder(input_ids)).last_hidden_state
        seen = torch.ones_like(states[..., 0]) if attention_mask is None else attention_mask
        last = states[torch.arange(len(states)), seen.sum(dim=1).long() - 1]
        start = torch.stack(self.bridge(last).tanh().chunk(self.config.num_hidden_layers, dim=-1))
        memory = (start, torch.zeros_like(start)) if self.config.cell == "lstm" else start
        written = self.decoder(self.encoder.embed(decoder_input_ids), memory)[0]
        written = written[:, -logits_to_keep:]
        attended = nn.functional.scaled_dot_product_attention(
            self.query(written), states, states, attn_mask=seen[:, None].bool()
        )
        mixed = self.norm(written + self.blend(torch.cat([written, attended], dim=-1)).tanh())
        logits = nn.functional.linear(self.encoder.dropout(mixed), self.encoder.words.weight)
        return Seq2SeqLMOutput(logits=logits)


def register() -> None:
    """Let transformers' Auto classes load a folder that holds one."""
    transformers.AutoConfig.register(RecurrentConfig.model_type, RecurrentConfig, exist_ok=True)
    transformers.AutoModelForSeq2SeqLM.register(
        RecurrentConfig, RecurrentForConditionalGeneration, exist_ok=True
    )
