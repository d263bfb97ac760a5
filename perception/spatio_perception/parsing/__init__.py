"""From a sentence to a task plan, or to a refusal that quotes the words at fault."""
