"""What can hold a kernel back. Each function finds one rule's work, and the change that mends it.

A function is given the kernel, the rule's thresholds, and the steps that no earlier cause has
claimed. Its advice is in the rule's file, in `queries/rules/`.
"""
