// What the JSDoc comments of the editor's scripts name.

/** A text and its selection. */
interface Typed {
  text: string;
  start: number;
  end: number;
}

/** A stretch of text that is not plain. A bracket may have a partner. */
interface Token {
  kind: string;
  start: number;
  end: number;
  partner?: Token;
}

/** What `vocabulary.vocabulary_of` sends. */
interface Vocabulary {
  variables: Record<string, string>;
  kinds: Record<string, string>;
  members: Record<string, string[]>;
}

/** What the list of completions asks of its editor. */
interface CodeEditor {
  area: HTMLTextAreaElement;
  typed: Typed;
  vocabulary: Vocabulary;
  boxAt(position: number): DOMRect;
  change(typed: Typed): void;
}
