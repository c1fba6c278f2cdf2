"""Prints the median microseconds that Presidio's analyzer takes for the text in argv[1]."""

import statistics
import sys
import timeit

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import SpacyNlpEngine

# The kinds that the bundled `pii` finds too.
KINDS = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"]


def main(text: str) -> None:
    # Otherwise the e-mail check downloads a list of suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
    small_model = SpacyNlpEngine(models=[{"lang_code": "en", "model_name": "en_core_web_sm"}])
    analyzer = AnalyzerEngine(nlp_engine=small_model)

    def analyze() -> list[object]:
        return list(analyzer.analyze(text, language="en", entities=KINDS))

    if not analyze():
        sys.exit("Presidio finds nothing in the text")
    print(statistics.median(timeit.repeat(analyze, number=1, repeat=100)) * 1e6)


if __name__ == "__main__":
    main(sys.argv[1])
