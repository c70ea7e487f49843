<template>
  <div class="abm tex2jax_ignore mathjax_ignore" :data-source="state.source" :data-settings="settings"
       @pointerdown.capture="press++" @keydown.capture="press += !$event.repeat">
    <header class="top">
      <div class="heading">
        <h1>{{ state.title }}</h1>
        <span class="edited" :class="{ unseen: !state.edited }">edited</span>
        <p>{{ state.question }}</p>
      </div>
      <button @click="$refs.upload.click()">Upload…</button>
      <input ref="upload" type="file" accept=".toml,.txt" hidden @change="upload" />
      <span class="faint">Download</span>
      <button @click="ask('download', { what: 'toml' })">Scenario</button>
      <button @click="ask('download', { what: 'csv' })">Results CSV</button>
      <button @click="ask('download', { what: 'json' })">JSON</button>
    </header>

    <button class="drawer" :aria-expanded="String(settings)" @click="settings = !settings">
      {{ settings ? "Hide the settings" : "Change the settings" }}
    </button>
    <div class="pick">
      <select aria-label="scenario" :value="state.source" @change="ask('pick', { name: $event.target.value })">
        <option v-for="name in state.sources" :key="name" :value="name" :selected="name === state.source">{{ name }}</option>
      </select>
      <label>seed
        <input data-key="seed" :value="shown({ key: 'seed', value: state.seed })"
               @input="draft('seed', $event)" @change="change('set', 'seed', $event.target.value)" />
      </label>
      <div class="history">
        <button :disabled="!state.undo" @click="ask('undo')">Undo</button>
        <button :disabled="!state.redo" @click="ask('redo')">Redo</button>
        <button :disabled="!state.edited" title="Back to the scenario as it was opened" @click="ask('revert')">Revert</button>
      </div>
    </div>

    <div class="transport">
      <button class="play" @click="playing ? pause() : ask('play')">{{ playing ? "Pause" : "Play" }}</button>
      <select aria-label="pace" v-model="pace">
        <option v-for="(_, name) in paces()" :key="name">{{ name }}</option>
      </select>
      <button @click="pause(); ask('step')">Step</button>
      <button @click="pause(); ask('disagree')">Next disagreement</button>
      <button v-if="state.working" @click="ask('stop')">Stop</button>
      <button v-else @click="ask('jump')">Jump {{ state.jump }}</button>
      <button @click="pause(); ask('reset')">Reset</button>
    </div>

    <nav>
      <button v-for="name in state.views" :key="name" :class="{ open: name === state.view }"
              @click="ask('view', { name })">{{ name }}</button>
    </nav>
    <output ref="status"></output>

    <div v-for="(sections, verb) in state.regions" :key="verb" :class="'controls ' + verb">
      <details v-for="section in sections" :key="state.source + section.title" :open="unfolded(section)">
        <summary>{{ section.title }}</summary>
        <div class="fields">
          <div v-for="c in section.controls" :key="c.key + c.kind" :class="'control is-' + c.kind" :title="c.help">
            <label v-if="c.kind === 'toggle'">
              <input type="checkbox" :data-key="c.key" :checked="shown(c)" :disabled="c.fixed"
                     @change="change(verb, c.key, $event.target.checked)" /> {{ c.label }}
            </label>
            <button v-else-if="c.kind === 'button'" @click="change(verb, c.key, true)">{{ c.label }}</button>
            <button v-else-if="c.kind === 'download'" @click="ask('download', { what: 'view' })">{{ c.label }}</button>
            <span v-else class="name">{{ c.label }}</span>
            <select v-if="c.form" class="form" :data-form="c.key" :aria-label="'form of ' + c.label" :value="c.form"
                    @change="change(verb, c.key + '.form', $event.target.value)">
              <option v-for="form in state.forms" :key="form">{{ form }}</option>
            </select>
            <select v-if="c.kind === 'choice'" :data-key="c.key" :aria-label="c.label" :value="shown(c)"
                    @change="change(verb, c.key, $event.target.value)">
              <option v-for="option in c.options" :key="option" :value="option">{{ option }}</option>
            </select>
            <input v-if="c.low !== null" type="range" :data-slider="c.key" :aria-label="c.label"
                   :class="{ unset: shown(c) === '' }" :min="c.low" :max="c.high" :step="c.step" :value="shown(c)"
                   @input="change(verb, c.key, $event.target.value, true)" />
            <input v-if="['number', 'whole', 'list', 'name'].includes(c.kind)" class="box" placeholder="–"
                   :data-key="c.key" :aria-label="c.label" :value="shown(c)"
                   @input="draft(c.key, $event)" @change="change(verb, c.key, $event.target.value)" />
            <template v-if="c.kind === 'text'">
              <textarea :data-key="c.key" :aria-label="c.label" rows="14" spellcheck="false"
                        :value="typing ? typing.text : c.value" @input="type(c, $event)"></textarea>
              <button :disabled="!typing" @click="ask('apply', { ...typing })">Apply</button>
              <button :disabled="!typing" @click="$delete(texts, state.source)">Discard</button>
            </template>
          </div>
        </div>
      </details>
    </div>

    <main ref="view"></main>
    <div v-if="state.message" class="message" role="alert">
      <span>{{ state.message }}</span><button @click="ask('dismiss')">Dismiss</button>
    </div>
  </div>
</template>

<script>
// The template never reads `frame`, so a redraw does not touch the controls.
module.exports = {
  data: () => ({ playing: false, pace: "1 a second", drafts: {}, texts: {}, settings: false }),
  computed: {
    state() { return JSON.parse(this.form); },
    // Text that is not yet applied, and what it began as. Each scenario keeps its own.
    typing() { return this.texts[this.state.source]; },
  },
  watch: {
    frame() { this.$nextTick(this.receive); },
    pace() { this.next(); },
  },
  created() {
    Object.assign(this, { queue: [], sent: null, busy: false, stepped: 0, timer: 0, opened: new Set() });
    // Presses of a key or the pointer are numbered, to tell which actions came from the same one.
    Object.assign(this, { press: 0, refusedPress: null });
  },
  mounted() { this.receive(); },
  destroyed() { this.playing = this.busy = false; clearTimeout(this.timer); },
  methods: {
    // Milliseconds between redraws, and decisions in each.
    paces: () => ({ "1 a second": [1000, 1], "4 a second": [250, 1], "flat out": [0, 1], "100 at a time": [0, 100] }),
    shown(control) {
      const value = control.key in this.drafts ? this.drafts[control.key] : control.value;
      return Array.isArray(value) ? value.join(", ") : value === null ? "" : value;
    },
    // A section must not fold up because one of its sliders passes the default.
    unfolded(section) {
      const name = this.state.source + section.title;
      if (section.open) this.opened.add(name);
      return this.opened.has(name);
    },
    draft(key, event) { this.$set(this.drafts, key, event.target.value); },
    type(control, event) {
      const began = this.typing ? this.typing.began : control.value;
      this.$set(this.texts, this.state.source, { text: event.target.value, began });
    },
    change(verb, key, value, sliding) {
      this.$set(this.drafts, key, value);
      // Of the places that a slider passed while the server worked, only the last matters.
      const last = this.queue[this.queue.length - 1];
      if (sliding && last && last.do === verb && last.with.key === key) this.queue.pop();
      this.ask(verb, sliding && verb === "set" ? { key, value, drag: [this.press, key] } : { key, value });
    },
    upload(event) {
      const file = event.target.files[0], reader = new FileReader();
      reader.onload = () => this.ask("upload", { name: file.name, content: reader.result.split("base64,")[1] || "" });
      // One byte over the limit is enough to be told that the file is too large.
      reader.readAsDataURL(file.slice(0, this.state.largest + 1));
      event.target.value = "";
    },
    pause() { this.playing = false; },
    ask(verb, details) { this.queue.push({ do: verb, with: details || {}, press: this.press }); this.next(); },
    // Clicking a button also enters the box that was being typed in. If that value is refused,
    // the click must not go on to use the old one.
    perform(action) {
      const runs = ["play", "step", "disagree", "jump", "reset", "download"].includes(action.do);
      if (runs && action.press === this.refusedPress) this.refusedPress = null;
      else if (action.do === "play") Object.assign(this, { playing: true, stepped: 0 });
      else return this.send(action);
      this.rest();
      this.next();
    },
    rest() { if (!this.queue.length && !this.busy) this.$el.dataset.waiting = "no"; },
    next() {
      if (this.sent) return;
      clearTimeout(this.timer);
      const [gap, count] = this.paces()[this.pace], due = this.stepped + gap - performance.now();
      if (this.queue.length) {
        this.perform(this.queue.shift());
      } else if (this.playing && due <= 0 && !document.hidden && !this.state.working) {
        this.stepped = performance.now();
        this.send({ do: "step", with: { count }, playing: true });
      } else if (this.busy) {
        this.send({ do: "wait" });
      } else if (this.playing) {
        this.timer = setTimeout(this.next, document.hidden ? 500 : due);
      }
    },
    send(action) {
      this.sent = { ...action, source: this.state.source, ticket: Math.random() };
      this.$el.dataset.waiting = "yes";
      this.act(this.sent);
      // An answer is lost if the connection drops while the server works on it.
      this.timer = setTimeout(() => { this.sent = null; this.next(); }, 30000);
    },
    receive() {
      const frame = JSON.parse(this.frame), sent = this.sent;
      if (frame.view !== this.drawn) this.$refs.view.innerHTML = this.drawn = frame.view;
      this.$refs.status.textContent = frame.status;
      this.busy = frame.busy;
      if (sent && frame.ticket !== sent.ticket) return;
      if (sent) this.settle(sent, frame);
      this.sent = null;
      this.rest();
      clearTimeout(this.timer);
      // Let the browser paint this frame before it asks for another.
      this.timer = setTimeout(this.next, 100);
      requestAnimationFrame(this.next);
    },
    settle(sent, frame) {
      const { key, value, text } = sent.with || {}, typing = this.texts[sent.source];
      // Refused text stays to be corrected; any other control returns to the scenario's value.
      if (this.drafts[key] === value) this.$delete(this.drafts, key);
      if (sent.do === "apply" && !frame.failed && typing && typing.text === text) this.$delete(this.texts, sent.source);
      if (frame.failed && key) this.refusedPress = sent.press;
      if (frame.failed) this.$forceUpdate();
      if (frame.failed && sent.playing) this.pause();
      if (frame.file) {
        const link = document.createElement("a");
        link.download = frame.file[0];
        link.href = URL.createObjectURL(new Blob([frame.file[1]]));
        link.click();
        setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      }
    },
  },
};
</script>
