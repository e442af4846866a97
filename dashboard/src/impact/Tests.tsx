import { Check } from "lucide-preact";
import type { Query } from "../data/queries";
import { count } from "../format";
import { Snippet } from "../ui/controls";
import { Card } from "../ui/layout";
import { Some } from "../ui/Some";
import type { Impact } from "./Evidence";
import { FileLink } from "./links";

const FOUND_BY = {
  changed: "changed",
  inline: "in the file itself",
  name: "found by name",
  calls: "found by its calls",
  history: "found by history",
};

interface Props {
  repo: string;
  subject: string;
  found: Impact;
  /** For a part of a file that has no tests of its own. */
  ofFile: Query<Impact>;
}

export function Tests({ repo, subject, found, ofFile }: Props) {
  const { tests, test_file_count } = ofFile.data ?? found;
  const instead = tests.length ? " These are the file's." : "";
  return (
    <Card
      title="Tests"
      about={
        found.tests.length
          ? `What they promise of ${subject}`
          : `No test was found for ${subject}.${instead}`
      }
    >
      {tests.length > 0 && (
        <Some
          name="tests"
          items={tests}
          first={3}
          total={test_file_count}
          rest="Pick a symbol for the test files that are about it."
        >
          {(shown) => (
            <ul class="lines">
              {shown.map((file) => (
                <TestFile key={file.path} repo={repo} file={file} />
              ))}
            </ul>
          )}
        </Some>
      )}
    </Card>
  );
}

function TestFile({ repo, file }: { repo: string; file: Impact["tests"][number] }) {
  const { path, intents, count: total, command, found_by } = file;
  return (
    <li class="stack test-file">
      <div class="row wrap">
        <FileLink repo={repo} path={path} />
        <small>
          {total > 0 && `${count(total, "test")}, `}
          {FOUND_BY[found_by]}
        </small>
      </div>
      {intents.length > 0 && (
        <Some
          name={`tests in ${path}`}
          items={intents}
          first={4}
          total={total}
          rest="The others are in the file."
        >
          {(shown) => (
            <ul class="threads promises">
              {shown.map((intent) => (
                <li>
                  <Check size={14} />
                  {intent}
                </li>
              ))}
            </ul>
          )}
        </Some>
      )}
      {command && <Snippet text={command} />}
    </li>
  );
}
