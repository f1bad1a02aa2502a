"""Recognise questionnaire columns, and convert text answers to ratings."""
