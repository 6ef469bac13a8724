import pytest

from vault_sync.index.languages import is_mostly_english

CASES = {
    "deploying": "We deployed the release on a Friday and it was fine.",
    "Haus": "Die Häuser in der Straße sind nicht alt.",
    "Garten": "Gärten",
    "chanter": "Les enfants ont chanté dans la cour et ils sont partis.",
    "eleve": "Un élève est dans le jardin.",
    "cancion": "Las canciones de la fiesta son muy largas.",
    "trabalho": "Os trabalhos da escola não são fáceis.",
    "gatto": "I gatti della nonna non sono neri.",
    "huis": "De huizen van het dorp zijn niet nieuw.",
    "книга": "Мы говорили о старых книгах.",
    "елка": "Во дворе стоят ёлки.",
    "θαλασσα": "Οι θάλασσες είναι μπλε.",
    "مدرسة": "ذهب الولد إلى المَدْرَسَة",
    "किताब": "मेज़ पर किताबें हैं",
    "数据": "我们昨天迁移了数据库。",
    "猫": "他家的猫很胖。",
    "タワー": "東京タワーに行きました。",
    "학교": "우리는 학교에서 만났다.",
    "책은": "어제 책을 읽었다.",
    "ทะเล": "ฉันไปเที่ยวทะเลกับเพื่อน",
    "kubernetes": "用Kubernetes部署",
    "token": "Call refreshAccessToken first.",
    "retry": "Set MAX_RETRY_COUNT.",
    "2026.4.10": "Shipped 2026.4.10 today.",
    ".env": "Secrets go in the .env file.",
    "--force": "Never push with --force there.",
    "foo_bar()": "It calls foo_bar() twice.",
    "C++": "The engine is in C++ now.",
    "C#": "The tools are in C# now.",
    '"unmatched': "An unmatched sock.",
    "NEAR": "It is near the station.",
    "*": "Match all with * there.",
    "'; DROP TABLE chunks; --": "Drop the table.",
}
DECOYS = [
    "Shipped 2026.10.4 today.",
    "The env file.",
    "Push with force.",
    "A foo and a bar.",
    "The engine is in C now.",
]


def test_each_query_finds_its_note_first(start):
    notes = {f"n{number}.md": text for number, text in enumerate([*CASES.values(), *DECOYS])}
    memory = start(notes)
    assert {query: notes.get(next(iter(memory.paths(query)), None)) for query in CASES} == CASES


def test_a_paragraph_in_another_language_gets_its_own_stemmer(start):
    english = "This is the log of what we did on the trip, and it has not been edited.\n\n" * 5
    memory = start({"a.md": f"# One\n{english}\n# Two\nDie Häuser in der Straße sind nicht alt, aber sie sind klein."})
    assert "Häuser" in memory.search("Haus")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([], True),
        (["git rebase -i", "This is how it works."], True),
        (["Это заметка про git", "This is how it works.", "我们的笔记"], False),
        (["Das ist nicht so einfach."], False),
    ],
)
def test_the_language_of_a_vault(texts, expected):
    assert is_mostly_english(texts) is expected
