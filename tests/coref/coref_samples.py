"""Small documents in CoNLL-U, from a line a sentence: form/UPOS/head/relation[/Entity]."""

PLURALS = {"jobs", "sales", "phones", "cats"}

NOKIA = [
    "Nokia/PROPN/2/nsubj/(1) cut/VERB/0/root jobs/NOUN/2/obj as/SCONJ/7/mark "
    "its/PRON/6/nmod:poss/(1) sales/NOUN/7/nsubj fell/VERB/2/advcl ./PUNCT/2/punct",
    "Anna/PROPN/3/nsubj/(2 Berg/PROPN/1/flat/2) left/VERB/0/root Nokia/PROPN/3/obj/(1) "
    "./PUNCT/3/punct",
    "Berg/PROPN/2/nsubj/(2) said/VERB/0/root she/PRON/4/nsubj/(2) liked/VERB/2/ccomp "
    "the/DET/7/det/(3 old/ADJ/7/amod factory/NOUN/4/obj/3) ./PUNCT/2/punct",
    "The/DET/2/det/(3 factory/NOUN/3/nsubj/3) closed/VERB/0/root ./PUNCT/3/punct",
]


def conllu(*documents):
    lines = []
    for sentences in documents:
        lines.append("# newdoc")
        for sentence in sentences:
            if sentence.startswith("#"):
                lines.append(sentence)
                continue
            for number, token in enumerate(sentence.split(), 1):
                form, pos, head, relation, *entity = token.split("/")
                features = "Number=Plur" if form in PLURALS else "_"
                misc = f"Entity={entity[0]}" if entity else "_"
                columns = [number, form, "_", pos, "_", features, head, relation, "_", misc]
                lines.append("\t".join(map(str, columns)))
            lines.append("")
    return "\n".join(lines) + "\n"
