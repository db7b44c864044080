import { Download, Pause, Play, SkipBack, SkipForward } from 'lucide-react';
import { useEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { request } from '../api/client';
import { saveFile } from '../lib/save';
import { Fitted } from '../live/Fitted';
import type { Size } from '../live/messages';
import { Painter } from '../live/Painter';
import { useStore } from '../store';
import { IconButton, Select, toast } from '../ui';
import { formatMoment, frameAt, momentOf, outcomeOf, type Recording } from './moments';
import { Timeline } from './Timeline';

const SPEEDS = [0.5, 1, 2, 4, 8].map(speed => ({ value: String(speed), label: `${speed}×` }));

interface PlayerProps {
  sessionId: string;
  recording: Recording;
  seekTo?: { at: string };
}

export function Player({ sessionId, recording, seekTo }: PlayerProps): ReactNode {
  const { duration } = recording;
  const actions = useStore(state => state.actions);
  // It opens on the page as the session left it.
  const [moment, setMoment] = useState(duration);
  const [wantsToPlay, setPlaying] = useState(false);
  const [speed, setSpeed] = useState('1');
  const [isSaving, setSaving] = useState(false);
  const route = `/api/browser-automation/sessions/${sessionId}/recording`;
  const { painter, size } = useFrame(`${route}/frames/${frameAt(recording, moment)}`);
  const isPlaying = wantsToPlay && moment < duration;

  const seek = (to: number): void => {
    setPlaying(isPlaying);
    setMoment(Math.min(Math.max(to, 0), duration));
  };

  useEffect(() => {
    if (!seekTo) return;
    setPlaying(false);
    setMoment(outcomeOf(recording, useStore.getState().actions, seekTo.at));
  }, [recording, seekTo]);

  useEffect(() => {
    if (!isPlaying) return;
    let last = performance.now();
    let timer = requestAnimationFrame(function advance() {
      const passed = (performance.now() - last) * Number(speed);
      last = performance.now();
      setMoment(moment => Math.min(moment + passed, duration));
      timer = requestAnimationFrame(advance);
    });
    return () => cancelAnimationFrame(timer);
  }, [isPlaying, speed, duration]);

  const toggle = (): void => {
    if (moment >= duration) setMoment(0);
    setPlaying(!isPlaying);
  };
  const save = async (): Promise<void> => saveFile(`${sessionId}.mp4`, await (await request(`${route}/video`)).blob());
  const marks = useMemo(
    () => actions.map(action => ({ action, at: momentOf(recording, action.timestamp) })),
    [actions, recording],
  );

  return (
    <section aria-label="Replay" className="flex min-h-0 flex-1 flex-col">
      <div className="relative min-h-0 flex-1 bg-canvas">
        <Fitted size={size}>
          <canvas
            ref={painter.attach}
            role="img"
            aria-label="The recorded page"
            onClick={toggle}
            className="block size-full"
          />
        </Fitted>
      </div>
      <div className="shrink-0 border-t bg-surface px-3 pt-2 pb-2.5">
        <Timeline moment={moment} duration={duration} marks={marks} onSeek={seek} onToggle={toggle} />
        <div className="mt-1 flex items-center gap-1">
          <IconButton
            icon={isPlaying ? Pause : Play}
            label={isPlaying ? 'Pause' : 'Play'}
            variant="primary"
            onClick={toggle}
          />
          <IconButton
            icon={SkipBack}
            label="Previous action"
            onClick={() => seek(marks.findLast(({ at }) => at < moment)?.at ?? 0)}
          />
          <IconButton
            icon={SkipForward}
            label="Next action"
            onClick={() => seek(marks.find(({ at }) => at > moment)?.at ?? duration)}
          />
          <span className="mr-auto ml-2 whitespace-nowrap text-muted tabular-nums">
            <span className="text-fg">{formatMoment(moment)}</span> / {formatMoment(duration)}
          </span>
          <Select aria-label="Speed" value={speed} onChange={setSpeed} options={SPEEDS} className="w-20" />
          <IconButton
            icon={Download}
            label="Download video"
            variant="secondary"
            busy={isSaving}
            onClick={() => {
              setSaving(true);
              void save()
                .catch(toast.error)
                .finally(() => setSaving(false));
            }}
          />
        </div>
      </div>
    </section>
  );
}

/** Shows the frame at `url`. Those that are passed while one is loading are skipped. */
function useFrame(url: string): { painter: Painter; size?: Size } {
  const [painter] = useState(() => new Painter());
  const [shown, setShown] = useState<{ url?: string; size?: Size }>({});
  const isLoading = useRef(false);
  useEffect(() => {
    if (isLoading.current || shown.url === url) return;
    isLoading.current = true;
    const load = async (): Promise<ImageBitmap | undefined> => painter.paint(await (await request(url)).blob());
    void load()
      .catch(toast.error)
      .then(picture => {
        isLoading.current = false;
        setShown({ url, size: picture ? { width: picture.width, height: picture.height } : shown.size });
      });
  }, [painter, url, shown]);
  return { painter, size: shown.size };
}
