import type { Memory } from "../data/api";
import { MemoryLink } from "../memory/parts";
import { Card } from "../ui/layout";
import { Some } from "../ui/Some";

/** Of imported passages and of decision records, the server sends no more. */
const FEW = 3;

interface Props {
  subject: string;
  notes: Memory[];
  decisions: { citation: string; text: string }[];
}

export function Notes({ subject, notes, decisions }: Props) {
  const imported = notes.filter(({ document, pinned }) => document && !pinned);
  const about = notes.length || decisions.length ? undefined : `Nothing is noted on ${subject}.`;
  return (
    <Card title="Notes" about={about}>
      {notes.length > 0 && (
        <Some name="notes" items={notes} first={4}>
          {(shown) => (
            <ul class="lines">
              {shown.map((memory) => (
                <li key={memory.id}>
                  <MemoryLink memory={memory} />
                </li>
              ))}
            </ul>
          )}
        </Some>
      )}
      {decisions.map(({ citation, text }) => (
        <details key={citation}>
          <summary>Decision record: {citation}</summary>
          <p class="reason">{text}</p>
        </details>
      ))}
      {(imported.length >= FEW || decisions.length >= FEW) && (
        <small>Only the first few passages of documents are listed. Ask searches them all.</small>
      )}
    </Card>
  );
}
