import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelore import MemoryService, terms
from forelore.store import migrations, search_index

INFLECTED = {
    "ключи": "Ротация ключей идёт каждый месяц.",
    "Haus": "Die Häuser werden nach Größe sortiert.",
    "Schluesseln": "Der Schlüssel liegt im Tresor.",
    "avaimen": "Avaimet vaihdetaan kuukausittain.",
    "anahtarı": "Anahtarlar her ay değiştirilir.",
    "fakturor": "Fakturorna skickas varje månad.",
    "ejecutar": "Las migraciones se ejecutan los lunes.",
    "journal": "Les journaux sont conservés un an.",
    "configuração": "As configurações ficam no cofre.",
    "kluczy": "Klucze są zmieniane co miesiąc.",
    "kulcs": "A kulcsokat havonta cseréljük.",
    "bestand": "De bestanden worden elke nacht gewist.",
    "memperbarui": "Kunci diperbarui setiap bulan.",
    "ΔΙΑΚΟΜΙΣΤΗΣ": "Οι διακομιστές αλλάζουν.",
    "شبكه": "الشبكات تتغير كل شهر",
    "کاربر": "کاربران در این سامانه",
    "dosya": "DOSYALARI HER GÜN YEDEĞE AL",
    "चाबी": "चाबियों को बदलें",
}


def first(service, query, **place):
    return [memory["content"] for memory in service.recall(query, **place)["memories"]][:1]


def test_a_word_is_found_in_its_other_forms(store):
    store.remember_many(list(INFLECTED.values()))
    assert {word: first(store, word) for word in INFLECTED} == {
        word: [note] for word, note in INFLECTED.items()
    }
    listed = store.list_memories(q="Haus sortiert")["memories"]
    assert [memory["content"] for memory in listed] == [INFLECTED["Haus"]]


def test_so_it_is_in_a_checkouts_pages(service, repo):
    repo.commit({f"docs/{n}.md": note for n, note in enumerate(INFLECTED.values())})
    assert {word: first(service, word, repo_root=repo.root) for word in INFLECTED} == {
        word: [note] for word, note in INFLECTED.items()
    }


@pytest.mark.parametrize(
    ("question", "word"),
    [("Wann werden die Rechnungen verschickt?", "Rechnung"), ("Где хранятся ключи?", "ключ")],
)
def test_a_question_is_answered_whatever_its_function_words(service, question, word):
    service.remember("Jede Rechnung wird am Montag verschickt.")
    service.remember("Каждый ключ хранится в сейфе.")
    assert word in service.grounded_recall(question)["answer"]


def test_other_languages_do_not_blur_english(service):
    service.remember_many(["The tests use a fake clock.", *INFLECTED.values()])
    assert first(service, "user") == first(service, "tester") == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Ёлка", "елка"),
        ("İSTANBUL", "ıstanbul"),
        ("Łódź", "lodz"),
        ("Straße", "STRASSE"),
        ("Daten\u00adbank", "Datenbank"),
        ("الخَادِم", "الخـادم"),
        ("أحمد", "احمد"),
        ("كتاب", "کتاب"),
        ("٤٢", "42"),
        ("שָׁלוֹם", "שלום"),
        ("ﾃﾞｰﾀ", "データ"),
        ("ＡＰＩ", "api"),
    ],
)
def test_spellings_of_one_word_are_one_term(one, other):
    assert terms.content_terms(one) == terms.content_terms(other) != set()


@given(st.text("aäéйёκό한국어がデ ", max_size=20))
def test_composed_and_decomposed_text_has_the_same_terms(text):
    apart = unicodedata.normalize("NFD", text)
    assert terms.content_terms(apart) == terms.content_terms(text)
    assert terms.own_stems(apart) == terms.own_stems(text)


@given(st.text(max_size=40))
def test_a_term_is_one_token_of_the_index(text):
    found = [term.text for term in terms.split(text)] + terms.own_stems(text)
    assert all(term.split() == [term] for term in found)


def test_an_earlier_store_gets_the_new_terms(store):
    store.remember_many([INFLECTED["ключи"], INFLECTED["Haus"], "Use uv."])
    db = store._ctx.whole_store
    written = [search_index.read(db, seq) for seq in (1, 2, 3)]
    with db.write():
        for passage in db.column("SELECT id FROM passages")[:2]:
            search_index.reword(db, passage, "former", 0)
        db.run("UPDATE passages SET traits = 0")
        db.run("DROP TABLE reversals")
        db.run("DROP INDEX audit_by_moment")
        db.run("DELETE FROM forelore_migrations WHERE version >= 4")
    migrations.migrate(db, back_up=False)
    assert [search_index.read(db, seq) for seq in (1, 2, 3)] == written
    with MemoryService.create(store._ctx.settings.db) as later:
        assert first(later, "Haus") == [INFLECTED["Haus"]]
