import { ownsMachine } from "../access";
import { usePlace } from "../place";
import { Card, Page } from "../ui/layout";
import { Decisions } from "./Decisions";
import { Hosts } from "./Hosts";
import { Steps } from "./Steps";

/** Until there is a project. */
export function Welcome() {
  const { waiting, workspace } = usePlace();
  return (
    <Page
      title="Welcome to Forelore"
      about={`No agent has worked in a project${workspace ? " of this workspace" : ""} yet.`}
    >
      <div class="work">
        <Steps />
        <div class="stack">
          {ownsMachine() && (
            <Card title="Hooks" about="This updates as soon as one runs">
              <Hosts />
            </Card>
          )}
          {Object.values(waiting).some(Boolean) && <Decisions repo={null} />}
        </div>
      </div>
    </Page>
  );
}
