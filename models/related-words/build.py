"""Write the table of related words: `python models/related-words/build.py`."""

import re

import torch
from transformers import AutoModel, AutoTokenizer

from coherence.backends.embeddings import ENGLISH_MODEL
from coherence.features.interview.related_words import TABLE, spelt_alike
from coherence.features.interview.scoring import FUNCTION_WORDS

LEAST_COSINE = 0.33
MOST_RELATED = 4
_NEAREST = 20
_SHORTEST = 4
# The word nearest to a number is another number, which would mislead.
_NUMBERS = """
    zero three four five seven eight nine eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million
    billion trillion first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth nineteenth twentieth
"""
_COARSE = re.compile(
    "fuck|shit|damn|assho|bitch|bastard|whore|slut|negro|nigg|retard|fagg"
    "|^(cock|crap|cunt|dick|piss|prick|pussy|tits)$"
)


def common_words() -> dict[str, int]:
    """Return the model's whole words with their ids. GPT-2's vocabulary tells which are names."""
    cased = AutoTokenizer.from_pretrained("openai-community/gpt2").get_vocab()
    left_out = FUNCTION_WORDS | set(_NUMBERS.split())
    return {
        word: number
        for word, number in sorted(AutoTokenizer.from_pretrained(ENGLISH_MODEL).get_vocab().items())
        if word.isalpha() and len(word) >= _SHORTEST and word not in left_out
        if f"Ġ{word}" in cased and not _COARSE.search(word)
    }


if __name__ == "__main__":
    ids = common_words()
    words, lines = list(ids), []
    vectors = AutoModel.from_pretrained(ENGLISH_MODEL).get_input_embeddings().weight.detach()
    vectors = vectors[list(ids.values())]
    vectors = torch.nn.functional.normalize(vectors - vectors.mean(0))
    for word, cosines in zip(words, vectors @ vectors.T, strict=True):
        near = [words[k] for k in cosines.topk(_NEAREST).indices if cosines[k] > LEAST_COSINE]
        if related := [other for other in near if not spelt_alike(word, other)]:
            lines.append(" ".join([word, *related[:MOST_RELATED]]) + "\n")
    TABLE.write_text("".join(lines), "utf-8")
