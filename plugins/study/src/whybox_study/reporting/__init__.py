"""The answer to the report's first question: does the detector look at the animal?"""
