"""The events that a person is shown, and the one that they answer."""

from reach_ci.core.events import AnswerDraft, Message, Question, StepEvent

Shown = Message | StepEvent | AnswerDraft | Question


def answer(question: Question) -> None:
    from reach_ci.core.yes_or_no import ask_yes_or_no

    question.answers.append(ask_yes_or_no(question.text, question.deadline))
