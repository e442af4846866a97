import type { Result } from "../data/api";
import { count, number, percent, short } from "../format";

const DAYS = 30;
const DAY_MS = 86_400_000;

export const plotStart = () => (Math.floor(Date.now() / DAY_MS) - DAYS + 1) * (DAY_MS / 1000);

export function SavingsPlot({
  groups,
}: {
  groups: NonNullable<Result<"context_savings">["groups"]>;
}) {
  const days = Array.from({ length: DAYS }, (_, at) => {
    const day = new Date(plotStart() * 1000 + at * DAY_MS);
    const found = groups.find(({ key }) => key === day.toISOString().slice(0, 10));
    const name = day.toLocaleDateString(undefined, {
      month: "short",
      day: "numeric",
      timeZone: "UTC",
    });
    return { name, sent: found?.emitted_tokens ?? 0, saved: found?.saved_tokens ?? 0 };
  });
  const most = Math.max(10, ...days.map(({ sent, saved }) => sent + saved));
  const step = 10 ** Math.floor(Math.log10(most));
  const top = Math.ceil(most / step) * step;
  const best = days.reduce((a, b) => (b.saved > a.saved ? b : a));
  return (
    <figure
      class="bars"
      role="img"
      aria-label={`Tokens sent and left out each day. The most left out was ${number(best.saved)}, on ${best.name}.`}
    >
      <div class="bars-scale">
        {[top, top / 2, 0].map((value) => (
          <span>{short(value)}</span>
        ))}
      </div>
      <div class="bars-area">
        {days.map(({ name, sent, saved }) => (
          <div key={name} title={`${name}: ${number(saved)} left out, ${number(sent)} sent`}>
            <span class="saved" style={{ height: `${(saved / top) * 100}%` }} />
            <span class="sent" style={{ height: `${(sent / top) * 100}%` }} />
          </div>
        ))}
      </div>
      <div class="bars-days">
        {[0, 14, DAYS - 1].map((at) => (
          <span>{days[at].name}</span>
        ))}
      </div>
    </figure>
  );
}

export function CalibrationPlot({ bins }: { bins: Result<"backtest">["calibration"] }) {
  const used = bins.filter(({ answers }) => answers);
  const most = Math.max(...used.map(({ answers }) => answers));
  const x = (share: number) => 52 + share * 330;
  const y = (share: number) => 290 - share * 275;
  const said = used.map(
    (bin) =>
      `Said ${percent(bin.predicted)}, happened ${percent(bin.actual)}, over ${count(bin.answers, "prediction")}`,
  );
  return (
    <svg
      class="calibration"
      viewBox="0 0 400 335"
      role="img"
      aria-label={`Calibration. ${said.join(". ")}`}
    >
      {[0, 0.25, 0.5, 0.75, 1].map((share) => (
        <g key={share}>
          <line x1={x(0)} x2={x(1)} y1={y(share)} y2={y(share)} />
          <text x={x(0) - 7} y={y(share) + 3} text-anchor="end">
            {percent(share)}
          </text>
          <text x={x(share)} y={y(0) + 18} text-anchor="middle">
            {percent(share)}
          </text>
        </g>
      ))}
      <text x={x(0.5)} y={330} text-anchor="middle">
        Predicted chance
      </text>
      <text transform={`translate(10 ${y(0.5)}) rotate(-90)`} text-anchor="middle">
        How often it happened
      </text>
      <line class="ideal" x1={x(0)} y1={y(0)} x2={x(1)} y2={y(1)} />
      <polyline points={used.map((bin) => `${x(bin.predicted)},${y(bin.actual)}`).join(" ")} />
      {used.map((bin, at) => (
        <circle
          key={bin.low}
          cx={x(bin.predicted)}
          cy={y(bin.actual)}
          r={3 + 7 * Math.sqrt(bin.answers / most)}
        >
          <title>{said[at]}</title>
        </circle>
      ))}
    </svg>
  );
}
