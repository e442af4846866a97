/** Where a repository changes most, and which distant files change together. */
import { useQuery } from "../data/queries";
import { count, number } from "../format";
import { Card, Meter } from "../ui/layout";
import { Some } from "../ui/Some";
import { Loaded, Notice } from "../ui/states";
import { FileLink } from "./links";

export function Hotspots({ repo }: { repo: string }) {
  const query = useQuery("hotspots", { repo, limit: 50 }, { follows: ["checkout"] });
  return (
    <Loaded query={query} lines={9}>
      {({ files, file_count, couplings, coupling_count, commits, warnings }) => (
        <>
          {warnings.map((warning) => (
            <Notice tone="warn">{warning}</Notice>
          ))}
          <div class="columns loose">
            <Card
              title="Most changed"
              about={`Commits to each file, of the last ${number(commits)}`}
            >
              <Some name="files" items={files} first={12} total={file_count}>
                {(shown) => (
                  <ul class="lines">
                    {shown.map((file) => (
                      <li key={file.path} class="row">
                        <span class="grow pile">
                          <FileLink repo={repo} path={file.path} />
                          <small>Last on {file.last_changed}</small>
                        </span>
                        <Meter share={file.commits / files[0].commits} />
                        <span class="figure">{number(file.commits)}</span>
                      </li>
                    ))}
                  </ul>
                )}
              </Some>
              {!files.length && <p class="muted">No file has been committed yet.</p>}
            </Card>
            <Card title="Coupled across folders" about="Files that live apart and change together">
              <Some name="couplings" items={couplings} first={8} total={coupling_count}>
                {(shown) => (
                  <ul class="lines">
                    {shown.map(({ paths, together, of }) => (
                      <li key={paths.join()} class="row">
                        <span class="grow pile">
                          {paths.map((path) => (
                            <FileLink repo={repo} path={path} />
                          ))}
                          <small>
                            Together in {number(together)} of their {count(of, "commit")}
                          </small>
                        </span>
                        <Meter share={together / of} />
                      </li>
                    ))}
                  </ul>
                )}
              </Some>
              {!couplings.length && <p class="muted">There are none.</p>}
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}
