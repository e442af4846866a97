import { GitBranch, SearchX } from "lucide-preact";
import { capital, count } from "../format";
import { usePlace } from "../place";
import { useParams } from "../route";
import { Filter, Search } from "../ui/controls";
import { Rows } from "../ui/Rows";
import { Empty, Loaded, Notice } from "../ui/states";
import { MemoryLink, rowHeight } from "./parts";
import { useSharedNotes } from "./shared";

const MOST_PROBLEMS = 3;

export function SharedNotes() {
  const { checkouts } = usePlace();
  const { q = "", repo } = useParams();
  const query = useSharedNotes(repo);
  const problems = query.data?.problems ?? [];
  const wanted = q.toLowerCase().split(/\s+/);
  const found = (query.data?.notes ?? [])
    .filter(({ id, title, content }) => {
      const text = `${id} ${title} ${content}`.toLowerCase();
      return wanted.every((word) => text.includes(word));
    })
    // Two repositories may each have a note at one path.
    .map((note) => ({ id: `${note.repo} ${note.id}`, note }));
  return (
    <>
      <div class="toolbar">
        <Search label="Search shared notes" />
        <Filter
          param="repo"
          label="Repository"
          blank="All repositories"
          options={checkouts.map(({ name }) => name)}
        />
      </div>
      {problems.length > 0 && (
        <Notice tone="warn">
          {problems.slice(0, MOST_PROBLEMS).map(({ repo, path, line, message = "" }) => (
            <p>
              {repo}
              {path && `, ${path}, line ${line}`}: {capital(message)}
            </p>
          ))}
          {problems.length > MOST_PROBLEMS && `And ${problems.length - MOST_PROBLEMS} more.`}
        </Notice>
      )}
      <div class="card list">
        <div class="list-head">
          <span class="grow muted" role="status">
            {query.data && count(found.length, "shared note")}
          </span>
        </div>
        <Loaded query={query} lines={6}>
          {({ notes }) =>
            found.length ? (
              <Rows
                label="Shared notes"
                items={found}
                height={rowHeight()}
                row={({ note }) => <MemoryLink memory={note} />}
              />
            ) : notes.length ? (
              <Empty icon={SearchX} title="No note matches" />
            ) : (
              <Empty icon={GitBranch} title="No shared notes">
                Open a memory and choose Share. It becomes a file in the repository, which every
                clone’s agents are told.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
