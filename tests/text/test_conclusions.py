import pytest

from claimsieve.text.conclusions import final_answer, stated_answer

# Claims are divided by " | ", and the one that states the answer starts with "→".
ANSWERS = [
    (
        r"So 3 + 4 = 7. | →Thus $\boxed{\frac{1}{\sqrt{2}}}$. | Hope this helps!",
        r"\frac{1}{\sqrt{2}}",
    ),
    (r"→The roots are $\boxed{2}$ and $\boxed{3}$.", "2, 3"),
    (r"→It is \boxed{\text{Paris}}", "Paris"),
    ("→The answer is 84. | It comes from 12 * 7 = 84, with 12 rows.", "84"),
    ("The answer is 5. | No, wait. | →The answer is 6.", "6"),
    ("→The answer is $1,200. | The answer is correct.", "1,200"),
    ("122 + 294 = 416 | →✅ Final Answer: **73**", "73"),
    ("**Final answer:** | →-1.5 kg", "-1.5 kg"),
    ("→### Final Answer\nShe has **18 eggs** in 2 boxes.", "18"),
    ("→The answer is:\n$$\nx = 3 + 4 = 7\n$$", "7"),
    ("→The answer is $y = 2x + 1$.", "y = 2x + 1"),
    ("→The final answer is $5$. I hope it is correct.", "5"),
    ("→The answer is 5 or 6.", "5 or 6"),
    ("48 + 24 = <<48+24=72>>72 | →#### 72", "72"),
    ("#### Setup\nWe add. | →So 3 + 4 = 7.", "7"),
    ("13 * 2 = $<<13*2=26>>26 | →A: 26", "26"),
    ("A: 5 is too small. | B: 6 fits. | →The correct option is (B).", "B"),
    ("→**C) Mercury** | It is 58 million km from the Sun.", "C"),
    ("→So option D is correct.", "D"),
    ("→The answer is Apollo 11, because it landed first.", "Apollo 11"),
    ("→The answer is J. K. Rowling.", "J. K. Rowling"),
    ("Sure! | →Paris.", "Paris"),
    ("→Yes, it is. | 91 = 7 * 13.", "Yes"),
    ("先加。 | →答案是12。", "12"),
    ("3 + 4 = 7。 | →所以还剩7个苹果。", "7"),
    ("→So 52 / 4 = 13 stickers for 4 students. | Let me know if you have any questions!", "13"),
    ("9 * 2 = 18. | →She makes $18 by selling 9 eggs.", "18"),
    ("→So x = 4. | Check: 2 * 4 + 1 = 9.", "4"),
    ("Tom has 5 apples. | He eats 2. | →He has 3 left after 2 days.", "3"),
    (r"We factor. | →Hence the area is $2\sqrt{3}$.", r"2\sqrt{3}"),
    (r"→With \[96 - 72 = 24\] we see that 24 are left after 2 weeks.", "24"),
    ("→She pays 500 * 12 = $6000/year", "6000"),
    ("So 20 + 6 = 26. | →The difference between 36 and 26 is 10.", "10"),
    ("9 * 2 = 18. | →She makes $18 when the price is $2.", "18"),
    ("→So the values of c are 12, 10, and 6 in decreasing order.", "12, 10, and 6"),
    ("→Hence $x = 2$ or $x = -3$.", "2, -3"),
    ("→So the side is 10√3.", "10√3"),
    ("→Orwell wrote it in 1948.", "Orwell wrote it in 1948"),
    ("s^2 = 300 | →s = 10√3", "10√3"),
    ("→So the share is 3/4 = 75%.", "75%"),
    ("All cats purr. | →Therefore, Tom purrs.", "Tom purrs"),
]


@pytest.mark.parametrize(("marked", "value"), ANSWERS)
def test_the_final_answer_and_its_claim(marked, value):
    texts = marked.split(" | ")
    position = [text[0] for text in texts].index("→")
    assert final_answer([text.lstrip("→") for text in texts]) == (position, value)


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["Sorry, I cannot solve this."],
        ["Let's solve this step by step."],
        ["Ada was a mathematician.", "She was born in 1815.", "She died in 1852."],
        ["Rivers carry silt.", "They form deltas."],
    ],
)
def test_prose_and_openings_have_no_final_answer(texts):
    assert final_answer(texts) is None


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("Explain relativity.", ["It says that E = mc^2.", "It dates from 1905."]),
        ("Find a hotel in Oslo.", ["Rooms start at $200.", "It has 4 stars."]),
        ("Compare the plans.", ["Option A is cheap.", "Option B is best for teams."]),
        ("What comes after school?", ["You can choose A levels.", "Others start work."]),
        ("Is it safe?", ["The short answer is that it depends on the dose.", "Ask a doctor."]),
    ],
)
def test_prose_that_gives_no_result_states_no_answer(question, texts):
    assert stated_answer(question, texts) is None
