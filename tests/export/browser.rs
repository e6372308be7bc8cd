//! Drives headless Chromium through its DevTools pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::Scratch;

/// Chromium reads descriptor 3 and writes 4. The time limit turns a hang into a closed pipe.
const START: &str = r#"exec timeout -s KILL 300 chromium "$@" 3<&0 4>&1 </dev/null >&2"#;
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1200,1000",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

pub struct Page {
    browser: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    profile: Scratch,
}

impl Page {
    /// Waits until the timeline is drawn.
    pub fn open(report: &Path) -> Self {
        let profile = Scratch::new();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let mut command = Command::new("sh");
        command.args(["-c", START, "sh"]).args(FLAGS).args(is_root.then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(profile.join("stderr")).unwrap());
        let mut browser = command.spawn().unwrap();
        let replies = BufReader::new(browser.stdout.take().unwrap());
        let mut page = Self { browser, replies, session: None, profile };

        let target = page.ask("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attach = json!({ "targetId": target, "flatten": true });
        page.session = Some(page.ask("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Runtime", "Log", "Network"] {
            page.ask(&format!("{domain}.enable"), json!({}));
        }
        page.ask("Page.navigate", json!({ "url": format!("file://{}", report.display()) }));
        page.until("document.querySelector('#timeline[aria-busy=false]')");
        page
    }

    pub fn eval(&mut self, script: &str) -> Value {
        let request = json!({ "expression": script, "awaitPromise": true, "returnByValue": true });
        let mut reply = self.ask("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    pub fn until(&mut self, condition: &str) {
        while self.eval(&format!("Boolean({condition})")) == false {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    /// An element's text, once the page has been repainted.
    pub fn text(&mut self, selector: &str) -> String {
        self.eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
        self.eval(&format!("document.querySelector({selector:?}).textContent")).as_str().unwrap().into()
    }

    /// Searches for a bar that has a line, and gives its name and that line.
    pub fn find(&mut self, name: &str) -> (String, String) {
        self.eval("document.querySelector('#find').select(), document.querySelector('#find').focus()");
        self.ask("Input.insertText", json!({ "text": name }));
        self.ask("Input.dispatchKeyEvent", json!({ "type": "rawKeyDown", "key": "Enter" }));
        self.details()
    }

    pub fn details(&mut self) -> (String, String) {
        let name = self.text("#details b");
        self.until("document.querySelector('#details pre').textContent");
        (name, self.text("#details pre"))
    }

    /// `x` and `y` count from the canvas's corner.
    pub fn mouse(&mut self, x: f64, y: f64, mut event: Value) {
        let corner = self.eval("document.querySelector('#canvas').getBoundingClientRect().toJSON()");
        event["x"] = (x + corner["x"].as_f64().unwrap()).into();
        event["y"] = (y + corner["y"].as_f64().unwrap()).into();
        self.ask("Input.dispatchMouseEvent", event);
    }

    /// Where the canvas has the colour of a family of bars: the middle one of those pixels.
    pub fn place_of(&mut self, family: &str) -> Option<(f64, f64)> {
        let script = "(family) => {
            const canvas = document.querySelector('#canvas');
            const wanted = parseInt(getComputedStyle(canvas).getPropertyValue(`--${family}`).slice(1), 16);
            const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
            const found = [];
            for (let at = 0; at < data.length; at += 4) {
                if ((data[at] << 16 | data[at + 1] << 8 | data[at + 2]) === wanted) found.push(at / 4);
            }
            const middle = found[found.length >> 1];
            return [middle % width, Math.floor(middle / width)];
        }";
        let place = self.eval(&format!("({script})({family:?})"));
        place[0].as_f64().zip(place[1].as_f64())
    }

    /// How often drawing the whole timeline calls this method of the canvas.
    pub fn strokes(&mut self, method: &str) -> u64 {
        let script = "(method) => new Promise((done) => {
            const pen = CanvasRenderingContext2D.prototype;
            const draw = pen[method];
            let count = 0;
            pen[method] = function (...numbers) { count++; draw.apply(this, numbers); };
            document.querySelector('#fit').click();
            requestAnimationFrame(() => done(count));
        })";
        self.eval(&format!("({script})({method:?})")).as_u64().unwrap()
    }

    /// Fails if the page throws, has an error logged, or asks for anything but itself.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        // A browser that is gone shows below, with its last words.
        _ = write!(self.browser.stdin.as_ref().unwrap(), "{request}\0");
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium ended during {request}:\n{}", self.profile.read("stderr"));
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            let is_fine = match message["method"].as_str() {
                Some("Runtime.exceptionThrown") => false,
                Some("Log.entryAdded") => message["params"]["entry"]["level"] != "error",
                Some("Network.requestWillBeSent") => message["params"]["type"] == "Document",
                _ => message["error"].is_null(),
            };
            assert!(is_fine, "{message}");
            if message["id"] == 1 {
                return message["result"].take();
            }
        }
    }
}

impl Drop for Page {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.browser.stdin.take());
        _ = self.browser.wait();
    }
}
